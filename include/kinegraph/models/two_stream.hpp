#pragma once

#include <string>

#include "kinegraph/layers/bones.hpp"
#include "kinegraph/models/slr_net.hpp"

namespace kinegraph {

template <class StreamConfig>
struct TwoStreamsConfig : StreamConfig {
  bool joints = true, bones = true;  ///< either stream can run alone

  void visit(this auto& self, auto&& f) {
    self.StreamConfig::visit(f);
    f("joints", self.joints);
    f("bones", self.bones);
  }

  void set_frozen_defaults() {
    apply_frozen_defaults<StreamConfig>(*this);
    joints = bones = true;
  }
};

/// One network on the joints, one on the bones, and their scores summed (SLR-Net, section 3.6).
template <Model Stream>
struct TwoStreams {
  using Scalar = Stream::Scalar;
  using T = Scalar;
  using Config = TwoStreamsConfig<typename Stream::Config>;
  using Traits = ModelTraits<Stream>;
  static constexpr const char* kName = Stream::kTwoStreamName;

  Bones<T> to_bones;
  std::optional<Stream> joints, bones;

  explicit TwoStreams(const Interface& data, const Config& config = {}) : to_bones{data.validate().graph} {
    require(config.joints || config.bones, "the two-stream model needs at least one of joints and bones");
    if (config.joints) joints.emplace(data, config);
    if (config.bones)
      bones.emplace(Interface{make_bone_graph(data.graph), data.channels, data.classes}, config);
  }

  struct Cache {
    Stream::Cache joints, bones;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    Activation<T> scores;
    if (bones) scores = bones->forward(to_bones.forward(x, context), context, inner(cache, &Cache::bones));
    if (!joints) return scores;
    x = joints->forward(std::move(x), context, inner(cache, &Cache::joints));
    return bones ? add(std::move(x), scores, context) : x;
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, TwoStreams& grad) const {
    Activation<T> dx;
    if (bones) {
      dx = to_bones.backward(bones->backward(dy, context, cache.bones, *grad.bones), context, {},
                             grad.to_bones);
    }
    if (!joints) return dx;
    dy = joints->backward(std::move(dy), context, cache.joints, *grad.joints);
    return bones ? add(std::move(dy), dx, context) : dy;
  }

  void visit(this auto& self, auto&& f) {
    f("joints", self.joints);
    f("bones", self.bones);
  }
};

template <class T>
using TwoStreamSlrNet = TwoStreams<SlrNet<T>>;

}  // namespace kinegraph
