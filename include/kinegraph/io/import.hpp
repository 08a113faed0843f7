#pragma once

// A PyTorch state_dict has no `Description`, so sizes are inferred from its tensor shapes. Settings that the
// shapes do not determine, such as the number of scales, keep their values from the description.

#include "kinegraph/io/model_file.hpp"
#include "kinegraph/models/all_models.hpp"

namespace kinegraph {
namespace detail {

/// A view of the tensors whose names start with `prefix`.
struct StateDict {
  const TensorFile& file;
  std::string prefix{};

  StateDict get_submodule(const std::string& name) const { return {file, prefix + name + "."}; }
  bool has_module(const std::string& name) const {
    const auto next = file.tensors.lower_bound(prefix + name + ".");
    return next != file.tensors.end() && next->first.starts_with(prefix + name + ".");
  }
  /// Returns the number of submodules `name`.0, `name`.1, ...
  Index count_modules(const std::string& name) const {
    Index module_count = 0;
    while (has_module(std::format("{}.{}", name, module_count))) ++module_count;
    return module_count;
  }
  Index size(const std::string& name, std::size_t axis) const {
    const auto entry = file.tensors.find(prefix + name);
    require(entry != file.tensors.end() && axis < entry->second.dimension(),
            "no tensor {}{} of at least {} dimensions, which this model requires", prefix, name, axis + 1);
    return static_cast<Index>(entry->second.shape()[axis]);
  }
};

struct InterfaceSizes {
  Index joints, channels, classes;
};

inline InterfaceSizes infer_sizes(const StateDict& weights, SlrNetConfig& config) {
  const StateDict first = weights.get_submodule("stages.0");
  const Index channels = first.size("skip.weight", 1);
  config.widths.resize(weights.count_modules("stages"));
  for (std::size_t i = 0; i < config.widths.size(); ++i) {
    config.widths[i] = weights.size(std::format("stages.{}.skip.weight", i), 0);
  }
  config.msa_atcn = first.has_module("msa");
  config.mssta = first.has_module("mssta");
  config.ms_att = first.has_module("msa.squeeze");
  config.t_att = first.has_module("atcn.attention");
  config.st_att = first.has_module("mssta.attention");
  if (config.msa_atcn) config.taps = first.size("atcn.conv.weight", 2);
  return {weights.size("input_norm.weight", 0) / channels, channels, weights.size("head.weight", 0)};
}

/// Assumes stride 2 for a block that changes its input's shape, as in every published model.
inline InterfaceSizes infer_sizes(const StateDict& weights, BaselineConfig& config) {
  const StateDict backbone = weights.get_submodule("backbone");
  const Index channels = backbone.size("gcn.0.gcn.conv.weight", 1);
  const bool strides_given = !config.strides.empty();
  config.widths.clear();
  for (Index i = 0; i < backbone.count_modules("gcn"); ++i) {
    const StateDict block = backbone.get_submodule(std::format("gcn.{}", i));
    config.widths.push_back(block.size("gcn.bn.weight", 0));
    if (!strides_given) config.strides.push_back(block.has_module("residual") ? 2 : 1);
  }
  return {backbone.size("gcn.0.gcn.A", 1), channels, weights.size("cls_head.fc_cls.weight", 0)};
}

template <class StreamConfig>
InterfaceSizes infer_sizes(const StateDict& weights, TwoStreamsConfig<StreamConfig>& config) {
  config.bones = weights.has_module("bones");
  config.joints = weights.has_module("joints") || !config.bones;
  StreamConfig& stream = config;
  if (config.joints) return infer_sizes(weights.get_submodule("joints"), stream);
  InterfaceSizes sizes = infer_sizes(weights.get_submodule("bones"), stream);
  sizes.joints +=
      sizes.joints % (kHandJoints - 1) == 0 ? sizes.joints / (kHandJoints - 1) : 1;  // root joints
  return sizes;
}

inline InterfaceSizes infer_sizes(const StateDict& weights, BackboneConfig& config) {
  const StateDict pose = weights.get_submodule("pose");
  config.joint_width = pose.size("embed.weight", 1);
  config.width = pose.size("merge.weight", 0);
  if (weights.has_module("blocks")) config.taps = weights.size("blocks.0.conv.weight", 2);
  return {pose.size("embed.weight", 0), pose.size("embed.weight", 2), weights.size("head.weight", 0)};
}

/// Infers `config.layers` and `config.expansion` for an encoder of the given `width`.
void infer_encoder_sizes(const StateDict& encoder, Index width, auto& config) {
  config.layers = encoder.count_modules("layers");
  if (config.layers > 0) config.expansion = encoder.size("layers.0.linear1.weight", 0) / width;
}

inline InterfaceSizes infer_sizes(const StateDict& weights, ContinuousConfig& config) {
  const InterfaceSizes sizes = infer_sizes(weights, static_cast<BackboneConfig&>(config));
  infer_encoder_sizes(weights.get_submodule("encoder"), config.width, config);
  return sizes;
}

inline InterfaceSizes infer_sizes(const StateDict& weights, CslrConfig& config) {
  const Index channels = weights.size("am3d.gcn.project.weight", 1);
  config.joint_width = weights.size("am3d.gcn.project.weight", 0);
  config.stan = weights.has_module("am3d.attention");
  config.width = weights.size("skeleton.weight", 0);
  config.pre_norm = weights.has_module("encoder.norm");
  infer_encoder_sizes(weights.get_submodule("encoder"), config.width, config);
  return {weights.size("input_norm.weight", 0) / channels, channels, weights.size("head.weight", 0)};
}

}  // namespace detail

/// Builds the model for `weights` and completes `description`. A skeleton or vocabulary already in
/// `description` is kept, and must match the weights.
template <Model M>
M import_weights(TensorFile weights, Description& description) {
  auto config = parse_config<M>(description);
  const auto [joints, channels, classes] = detail::infer_sizes({weights}, config);
  description.config = write_settings(config);
  description.channels = channels;
  if (channels != description.preprocessing.get_channel_count(description.skeleton)) {
    description.preprocessing.features =
        channels == Preprocessing{}.get_channel_count(description.skeleton) ? "rich" : "xy";
  }
  for (const Skeleton& skeleton : list_built_in_skeletons()) {
    if (description.skeleton.joints() == 0 && skeleton.joints() == joints) description.skeleton = skeleton;
  }
  require(description.skeleton.joints() > 0,
          "the weights are for {} joints, expected 52, 42 or 21, or a skeleton in the config file", joints);
  const Index label_count = classes - (SentenceModel<M> ? 1 : 0);
  if (description.vocabulary.empty()) description.vocabulary = make_numbered_labels(label_count);
  require(std::ssize(description.vocabulary) == label_count,
          "the weights are for {} labels, but {} were given", label_count, description.vocabulary.size());
  weights.damaged = false;  // edited weights may carry a stale checksum
  M model = build_model<M>(description, get_parameter_limit(weights));
  load_state_dict(weights, model);
  return model;
}

}  // namespace kinegraph
