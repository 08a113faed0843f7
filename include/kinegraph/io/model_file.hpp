#pragma once

// A model file is a safetensors file: PyTorch's tensor names and shapes, and a description in the metadata.

#include <charconv>
#include <set>

#include "kinegraph/decode/ngram.hpp"
#include "kinegraph/io/description.hpp"
#include "kinegraph/io/json.hpp"
#include "kinegraph/io/safetensors.hpp"
#include "kinegraph/keypoints/recording.hpp"
#include "kinegraph/models/model.hpp"
#include "kinegraph/preprocess/pipeline.hpp"

namespace kinegraph {

/// "0", "1", ...: the vocabulary of a model whose labels are not known.
inline std::vector<std::string> make_numbered_labels(Index count) {
  std::vector<std::string> labels(count);
  for (Index i = 0; i < count; ++i) labels[i] = std::to_string(i);
  return labels;
}

template <Model M>
KINEGRAPH_COLD typename M::Config parse_config(const Description& description) {
  typename M::Config config;
  read_settings(parse_json(description.config.text), config, "model");
  return config;
}

/// Fills in the config keys that a model file omits, with their frozen defaults.
template <Model M>
KINEGRAPH_COLD void complete_stored_config(Description& description) {
  typename M::Config config;
  apply_frozen_defaults(config);
  read_settings(parse_json(description.config.text), config, "model");
  description.config = write_settings(config);
}

/// The sizes that a description gives a model with these traits. Fails if its preprocessing does not suit it.
KINEGRAPH_COLD inline Interface make_interface(const Description& description, const std::string& name,
                                               bool for_sentences, bool has_rgb_view) {
  const Preprocessing& preprocessing = description.preprocessing;
  require(description.architecture == name, "the model is {}, expected {}", description.architecture, name);
  description.check();
  require(!for_sentences || !preprocessing.trim, "trim is for single signs, and {} is for sentences", name);
  require(!for_sentences || preprocessing.keyframes == "none",
          "keyframes are for single signs, and {} is for sentences", name);
  require(has_rgb_view || preprocessing.rgb.values() == 0, "{} has no RGB view", name);
  return {description.skeleton.graph,
          description.channels,
          std::ssize(description.vocabulary) + (for_sentences ? 1 : 0),
          !is_absent(description.skeleton),
          preprocessing.rgb.features,
          preprocessing.rgb.image};
}

inline Shape get_input_shape(const Description& description, Clips clips = {}) {
  return get_input_shape(std::move(clips), description.skeleton, description.channels,
                         description.preprocessing.rgb);
}

/// The described model, without weights.
template <Model M>
KINEGRAPH_COLD M build_model(const Description& description,
                             std::int64_t max_parameter_count = kMaxModelBytes / sizeof(float)) {
  const ParameterLimit limit(max_parameter_count);
  return M(make_interface(description, M::kName, SentenceModel<M>, ModelTraits<M>::kHasRgbView),
           parse_config<M>(description));
}

/// The tensor sizes in `file` bound the memory that an incorrect description can allocate.
inline std::int64_t get_parameter_limit(const TensorFile& file) {
  std::int64_t limit = 1 << 20;  // a margin, so that the error can name a missing or undersized tensor
  for (const auto& entry : file.tensors) limit += 2 * std::ssize(entry.second);
  return limit;
}

inline void require_valid_checksum(const TensorFile& file) {
  require(
      !file.damaged,
      "the file is damaged: its contents do not match its checksum. Weights that were changed on purpose go "
      "through `kinegraph import`");
}

KINEGRAPH_COLD inline Description parse_description(const TensorFile& file) {
  const auto version = file.metadata.find("kinegraph_format");
  require(version != file.metadata.end(),
          "the file holds bare weights, expected a kinegraph model; `kinegraph import` makes one from a "
          "state_dict");
  require(file.metadata.contains(kChecksumKey), "the file is damaged: it has no checksum");
  Index version_number = 0;
  std::from_chars(version->second.data(), version->second.data() + version->second.size(), version_number);
  require(version_number >= 1 && version_number <= kFormatVersion &&
              std::to_string(version_number) == version->second,
          "the format version is {}, expected 1 to {}; a newer kinegraph may read it", version->second,
          kFormatVersion);
  for (const char* key : {"architecture", "skeleton", "channels", "vocabulary"})
    require(file.metadata.contains(key), "the metadata has no {}", key);
  Description description;
  description.set_frozen_defaults();
  description.format_version = version_number;
  description.visit([&](const char* key, auto& field) {
    const auto entry = file.metadata.find(key);
    if (entry != file.metadata.end()) read_settings(parse_json(entry->second), field, key);
  });
  return description;
}

inline TensorFile make_tensor_file(const Description& description) {
  TensorFile file;
  file.metadata["kinegraph_format"] = std::to_string(kFormatVersion);
  description.visit(
      [&](const char* key, const auto& field) { file.metadata[key] = write_settings(field).dump(); });
  return file;
}

/// Every setting is written out, so that a later change of a default cannot change this model.
template <Model M>
TensorFile to_file(const M& model, Description description) {
  description.config = write_settings(parse_config<M>(description));
  TensorFile file = make_tensor_file(description);
  for_each_parameter(
      model, [&](const std::string& name, const auto& parameter) { file.tensors[name] = parameter.value; });
  return file;
}

template <Model M>
void save_model(const Path& path, const M& model, const Description& description) {
  write_safetensors(path, to_file(model, description));
}

inline Description read_description(const Path& path) {
  const TensorFile file = read_safetensors(path);
  return with_error_context(path, [&] {
    Description description = parse_description(file);
    require_valid_checksum(file);
    description.check();
    return description;
  });
}

/// Moves a tensor out of `file` and into `target`, whose shape it must have.
inline void extract_tensor(TensorFile& file, const std::string& name, Tensor<float>& target) {
  auto entry = file.tensors.extract(name);
  const Dimensions expected = get_dimensions(target);
  if (entry.empty())
    fail("the file has no tensor {}, expected one of shape {}", name, format_shape(expected));
  if (get_dimensions(entry.mapped()) != expected) {
    fail("the tensor {} has the shape {}, expected {}", name, format_shape(get_dimensions(entry.mapped())),
         format_shape(expected));
  }
  require(all_finite(as_span(entry.mapped())), "the tensor {} holds NaN or infinity", name);
  target = std::move(entry.mapped());
}

/// A checkpoint is a model file with more tensors, whose names start with this.
inline constexpr std::string_view kTrainingPrefix = "training.";

inline void require_no_unused_tensors(const TensorFile& file) {
  for (const auto& entry : file.tensors)
    require(entry.first.starts_with(kTrainingPrefix), "the file has a tensor {} that the model does not",
            entry.first);
}

/// Moves the weights out of `file` and into `layer`, and prepares it. None may be missing or unused.
void load_state_dict(TensorFile& file, auto& layer, const Target& target = {}) {
  for_each_parameter(
      layer, [&](const std::string& name, auto& parameter) { extract_tensor(file, name, parameter.value); });
  require_no_unused_tensors(file);
  require_valid_checksum(file);
  prepare(layer, target);
}

}  // namespace kinegraph
