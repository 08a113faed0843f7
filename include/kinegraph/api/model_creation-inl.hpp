#pragma once

#include "kinegraph/api/model_creation.hpp"
#include "kinegraph/io/model_output.hpp"

namespace kinegraph::api {
namespace detail {

/// The keys of any model's config that change its output, but not the shape of any tensor.
inline constexpr std::array kShapeIndependentKeys{"scales", "window_scales", "window",    "stride", "strides",
                                                  "heads",  "reach",         "positions", "epsilon"};

/// Reports what `imported` took from the defaults. `stated` is the user's config file.
inline void check_import_assumptions(const ModelType& type, const Description& imported, const Json& stated,
                                     const TaskOptions& options) {
  Description standard = type.defaults.describe(type.name);
  type.complete_stored_config(standard);
  const Json config = parse_json(imported.config.text), standard_config = parse_json(standard.config.text);
  const auto is_stated = [&](const char* section, const std::string& key) {
    return stated.contains(section) && stated[section].contains(key);
  };
  Json assumed = Json::object();
  std::vector<std::string> differences;
  for (const auto& item : config.items()) {
    if (is_stated("model", item.key())) continue;
    if (std::ranges::contains(kShapeIndependentKeys, item.key())) {
      assumed["model"][item.key()] = item.value();
    } else if (item.value() != standard_config[item.key()]) {
      differences.push_back(text(item.key(), " is ", item.value().dump()));
    }
  }
  // The architecture's name vouches for its defaults only if the weights have its default sizes.
  // The baselines lack only `strides`, for which their residual projections are evidence: see io/import.hpp.
  require(differences.empty() || !config.contains("scales") || stated.contains("model"),
          "the weights are not the default {} ({}), and their shapes do not determine all its settings; "
          "state those in --config, for example {}",
          type.name, join(differences), assumed.dump());
  const Json preprocessing = write_settings(imported.preprocessing);
  for (const auto& item : preprocessing.items()) {
    if (item.key() != "rgb" && !is_stated("preprocessing", item.key()))
      assumed["preprocessing"][item.key()] = item.value();
  }
  if (assumed.empty()) return;
  options.log(
      std::format("The weights do not determine these settings, so the defaults are assumed: {}. "
                  "If training used other values, the predictions are wrong; state them in --config.",
                  assumed.dump()));
}

}  // namespace detail

KINEGRAPH_LINKAGE void init_model(const SettingsRequest& request, Index class_count, const Path& output,
                                  const TaskOptions& options) {
  const OutputGuard guard{{request.config}, options.force};
  require_model_output(output, guard);
  const Settings settings = resolve_settings(request, options);
  Description description = settings.describe(request.architecture);
  if (!settings.has_skeleton()) description.skeleton = slr52();
  description.vocabulary = make_numbered_labels(class_count);
  replace_model(
      output,
      find_model_type(request.architecture).create_untrained(description, Random(settings.training.seed)),
      guard, options.on_message);
}

KINEGRAPH_LINKAGE void import_model(const SettingsRequest& request, const Path& weights, const Path& labels,
                                    const Path& output, const TaskOptions& options) {
  const OutputGuard guard{{request.config, weights, labels}, options.force};
  require_model_output(output, guard);
  const ModelType type = find_model_type(request.architecture);
  // External weights were not trained with kinegraph's own preprocessing steps, so only the papers' are
  // assumed.
  Description base{.architecture = type.name, .preprocessing = type.defaults.preprocessing};
  base.preprocessing.hide_resting = base.preprocessing.trim = base.preprocessing.either_hand = false;
  TensorFile state_dict = read_safetensors(weights);
  const bool is_described = state_dict.metadata.contains("kinegraph_format");  // a model with edited weights
  if (is_described) {
    with_error_context(weights, [&] {
      base = parse_description(state_dict);
      require(base.architecture == type.name, "the model is {}, expected {}", base.architecture, type.name);
      type.complete_stored_config(base);
    });
  }
  Description description = resolve_settings(request, options, &base).describe(type.name);
  const Json stated = request.config.empty() ? Json::object() : parse_json(read_text(request.config));
  if (is_described && base.format_version == 1)
    description.preprocessing.use_file_rate = description.preprocessing.trim_empty = false;
  description.units = base.units;
  description.source = base.source;
  description.input_statistics = base.input_statistics;
  description.is_preprocessing_assumed =
      !stated.contains("preprocessing") && (!is_described || base.is_preprocessing_assumed);
  if (labels.empty()) description.vocabulary = base.vocabulary;
  if (!labels.empty()) {
    with_error_context(labels, [&] {
      const std::string source = read_text(labels);
      for (std::string_view rest = source; !rest.empty();) {
        if (const auto label = normalize_label(pop_line(rest)); !label.empty())
          description.vocabulary.emplace_back(label);
      }
      require(!description.vocabulary.empty(), "the file is empty, expected one label per line");
    });
  }
  const TensorFile model = with_error_context(weights, [&] {
    TensorFile file = type.import_state_dict(std::move(state_dict), description);
    if (!is_described) {
      file.metadata[kChecksumKey] = "";  // `parse_description` requires the key, and writing sets its value
      detail::check_import_assumptions(type, parse_description(file), stated, options);
    }
    return file;
  });
  replace_model(output, model, guard, options.on_message);
}

}  // namespace kinegraph::api
