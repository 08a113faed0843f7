#pragma once

#include <vector>

#include "kinegraph/layers/pose_encoder.hpp"
#include "kinegraph/layers/stack.hpp"
#include "kinegraph/layers/temporal_block.hpp"
#include "kinegraph/models/model.hpp"

namespace kinegraph {

struct BackboneConfig {
  Index joint_width = 16, scales = 2;
  Index width = 192, taps = 5;
  std::vector<Index> strides{1, 2, 2, 1};  ///< one per temporal block
  double dropout = 0.1;

  void visit(this auto& self, auto&& f) {
    f("joint_width", self.joint_width);
    f("scales", self.scales);
    f("width", self.width);
    f("taps", self.taps);
    f("strides", self.strides);
    f("dropout", self.dropout);
  }

  void set_frozen_defaults() {
    *this = {
        .joint_width = 16, .scales = 2, .width = 192, .taps = 5, .strides = {1, 2, 2, 1}, .dropout = 0.1};
  }

  const BackboneConfig& validate() const {
    require_in_range("joint_width", joint_width, 1, 256);
    require_width(width);
    require_in_range("the number of strides", std::ssize(strides), 0, 32);
    return *this;
  }
};

/// The backbone of both default models: [clips, frames, joints, channels] to [clips, steps, 1, width].
/// Unlike the papers' networks, it preserves joint identity and the order of all frames.
template <class T>
struct Backbone {
  using Scalar = T;

  PoseEncoder<T> pose;
  Stack<TemporalBlock<T>> blocks;

  Backbone(const Interface& data, const BackboneConfig& config)
      : pose(data.graph, data.channels, config.joint_width, config.scales, config.width) {
    for (const Index stride : config.strides) {
      blocks.layers.emplace_back(config.width, config.taps, stride, config.dropout);
    }
  }

  Index steps_for(Index frames) const {
    for (const auto& block : blocks.layers) frames = ceil_div(frames, block.conv.stride);
    return frames;
  }

  struct Cache {
    PoseEncoder<T>::Cache pose;
    Stack<TemporalBlock<T>>::Cache blocks;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = pose.forward(std::move(x), context, inner(cache, &Cache::pose));
    return blocks.forward(std::move(x), context, inner(cache, &Cache::blocks));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Backbone& grad) const {
    dy = blocks.backward(std::move(dy), context, cache.blocks, grad.blocks);
    return pose.backward(std::move(dy), context, cache.pose, grad.pose);
  }

  void visit(this auto& self, auto&& f) {
    f("pose", self.pose);
    f("blocks", self.blocks);
  }
};

}  // namespace kinegraph
