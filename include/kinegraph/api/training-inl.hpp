#pragma once

#include "kinegraph/api/datasets.hpp"
#include "kinegraph/api/training.hpp"
#include "kinegraph/data/synthetic.hpp"
#include "kinegraph/train/training_run.hpp"

namespace kinegraph::api {
namespace detail {

/// Clips are read as for `earlier`, the model that is fine-tuned or resumed, if there is one. Completes
/// `settings` with the vision transformer, if there is one.
inline Dataset load_training_dataset(const Manifest& manifest, const Description* earlier, Settings& settings,
                                     const TaskOptions& options) {
  const int threads = options.get_thread_count();
  ClipFormat format =
      earlier != nullptr ? earlier->complete_format(options.get_format()) : options.get_format();
  format.ignore_file_rate = !settings.preprocessing.use_file_rate;
  Dataset data;
  if (earlier == nullptr) {
    data = load_dataset(manifest, format, threads, settings.has_skeleton() ? &settings.skeleton : nullptr);
  } else {
    const Skeleton& skeleton = settings.has_skeleton() ? settings.skeleton : earlier->skeleton;
    data = earlier->units.empty() ? load_dataset(manifest, format, threads, &skeleton)
                                  : load_dataset(manifest, skeleton, earlier->units, format, threads);
    respell_words(data, earlier->vocabulary);
  }
  settings.preprocessing = load_videos(data, manifest, settings.preprocessing, options);
  return data;
}

inline std::string describe_run(const ModelType& type, const Dataset& data, const Team* team) {
  return std::format("Training {} on {} clips of {} with {} {}{}{}", type.name, data.size(),
                     is_absent(data.skeleton) ? "video" : data.skeleton.name, data.vocabulary().size(),
                     data.sentences ? "glosses" : "labels",
                     type.for_sentences && !data.sentences ? ", stitched into synthetic sentences" : "",
                     team != nullptr ? std::format(", on {} ranks", team->size) : "");
}

}  // namespace detail

KINEGRAPH_LINKAGE Network train_on_dataset(const ModelType& type, Dataset data, const Settings& settings,
                                           TrainOptions run, const ProgressCallback& on_progress,
                                           const TaskOptions& options) {
  run.threads = options.get_thread_count();
  run.on_warning = options.on_message;
  if (run.team != nullptr && run.team->rank > 0) return type.train(std::move(data), settings, run);
  std::optional<Score> score;
  run.on_step = [&](const Progress& progress) {
    if (on_progress) on_progress(progress, score ? &*score : nullptr);
    score.reset();
  };
  if (run.validation != nullptr) {
    run.on_epoch = [&](const Progress&, const Network& network) {
      return std::optional(
          score.emplace(evaluate(network, *run.validation, options.recognizer)).error_rate());
    };
  }
  return type.train(std::move(data), settings, run);
}

KINEGRAPH_LINKAGE TrainResult train_model(const TrainRequest& request, TaskOptions options) {
  const bool is_leader = request.team == nullptr || request.team->rank == 0;
  if (!is_leader) options.on_message = nullptr;
  std::optional<Description> base;
  if (!request.base_model.empty()) base = load_description(request.base_model);
  const Description* earlier = base ? &*base : nullptr;
  const Manifest manifest = read_task_manifest(request.data, options, earlier),
                 validation_manifest = request.validation.empty()
                                           ? Manifest{}
                                           : read_task_manifest(request.validation, options, earlier);
  if (is_leader) {  // `train` checks too, but knows fewer inputs, and starts after the clips are loaded
    OutputGuard guard{{request.data, request.validation, request.base_model, request.settings.config},
                      options.force};
    guard.inputs.add(list_files(manifest));
    guard.inputs.add(list_files(validation_manifest));
    require_training_output(request.output, guard);
  }
  SettingsRequest choices = request.settings;
  if (!base) {
    choices = choose_model(choices, manifest, options);
  } else {
    require(choices.architecture.empty() || choices.architecture == base->architecture,
            "{}: the model is {}, expected {}", request.base_model.string(), base->architecture,
            choices.architecture);
    choices.architecture = base->architecture;
  }
  const ModelType type = find_model_type(choices.architecture);
  Settings settings = resolve_settings(choices, options, earlier);
  options = locate_vit(options, settings.preprocessing, request.base_model);

  // A checkpoint of format 1 may have read its clips otherwise than a new run would.
  std::optional<Description> resumed;
  if (request.resume && std::filesystem::exists(get_checkpoint_path(request.output)))
    resumed = read_description(get_checkpoint_path(request.output));
  if (resumed && has_begun_in_format_1(*resumed)) {
    earlier = &*resumed;
    settings.preprocessing.use_file_rate = false;
  }
  Dataset data = detail::load_training_dataset(manifest, earlier, settings, options);
  if (type.for_sentences) data.use_glosses();
  with_error_context(request.data, [&] { require_trainable(data, type.for_sentences, settings); });

  std::optional<Dataset> validation;
  if (!request.validation.empty()) {
    const Description model{.architecture = type.name,
                            .skeleton = data.skeleton,
                            .preprocessing = settings.preprocessing,
                            .units = data.units,
                            .source = data.source};

    validation = load_dataset_for_model(validation_manifest, model, options);
    prepare_test_dataset(*validation, request.validation, data.vocabulary(), type.for_sentences, options);
  }
  if (request.resume && !std::filesystem::exists(get_checkpoint_path(request.output)))
    options.log("There is no checkpoint to resume from, so training starts at the first epoch.");
  if (settings.preprocessing.rgb.features > 0 &&
      !FileSet(list_nearby_vits(request.output)).contains(options.vit_directory) &&
      !options.vit_directory.empty())
    options.log(
        "The vision transformer is not beside the model, so commands that use the model will need --vit.");
  options.log(detail::describe_run(type, data, request.team));

  const TrainOptions run{.out = request.output,
                         .resume = request.resume,
                         .from = request.base_model,
                         .validation = validation ? &*validation : nullptr,
                         .team = request.team,
                         .force = options.force};
  TrainResult result{train_on_dataset(type, std::move(data), settings, run, request.on_progress, options)};
  if (validation && is_leader) result.validation = evaluate(result.network, *validation, options.recognizer);
  return result;
}

KINEGRAPH_LINKAGE DemoResult run_demo(std::optional<Index> seed, const ProgressCallback& on_progress,
                                      const TaskOptions& options) {
  constexpr Index kSignCount = 20;
  const Dataset training_data = synthetic_signs(kSignCount, 10, 1),
                test_data = synthetic_signs(kSignCount, 10, 2);
  const auto train_and_score = [&](const Dataset& test) {
    const ModelType type = get_default_model_type(test.sentences, false);
    Settings settings = resolve_settings({.architecture = type.name, .epochs = 25, .seed = seed}, options);
    settings.training.calibrate = false;
    return evaluate(train_on_dataset(type, training_data, settings, {}, on_progress, options), test,
                    options.recognizer);
  };
  options.log(std::format("A synthetic signer, with {} generated signs of no real language. Single signs:",
                          kSignCount));
  const Score signs = train_and_score(test_data);
  options.log("Sentences stitched from the same synthetic signs:");
  return {signs, train_and_score(stitch_sentences(test_data, 100, Random(3)))};
}

}  // namespace kinegraph::api
