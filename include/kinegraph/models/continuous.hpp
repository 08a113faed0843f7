#pragma once

#include <optional>

#include "kinegraph/layers/encoder.hpp"
#include "kinegraph/layers/positions.hpp"
#include "kinegraph/models/backbone.hpp"

namespace kinegraph {

struct ContinuousConfig : BackboneConfig {
  Index layers = 2, heads = 4, expansion = 2;  ///< of the pre-norm encoder
  Index reach = 32;                            ///< the attention radius, in steps: about nine glosses
  bool positions = false;  ///< the convolutions already encode order, and generalise to any sentence length

  ContinuousConfig() {
    width = 128;
    strides = {2, 2, 1};
  }

  void visit(this auto& self, auto&& f) {
    self.BackboneConfig::visit(f);
    f("layers", self.layers);
    f("heads", self.heads);
    f("expansion", self.expansion);
    f("reach", self.reach);
    f("positions", self.positions);
  }

  void set_frozen_defaults() {
    BackboneConfig::set_frozen_defaults();
    width = 128;
    strides = {2, 2, 1};
    layers = expansion = 2;
    heads = 4;
    reach = 32;
    positions = false;
  }
};

/// The default model for sentences: [clips, frames, joints, channels] to logits [clips, steps, 1, classes],
/// where class 0 is CTC's blank.
template <class T>
struct Continuous {
  using Scalar = T;
  using Config = ContinuousConfig;
  static constexpr const char* kName = "continuous";

  Backbone<T> backbone;
  std::optional<SinusoidalPositions<T>> positions;
  Encoder<T> encoder;
  Linear<T> head;

  explicit Continuous(const Interface& data, const Config& config = {})
      : backbone(data.validate(), config.validate()),
        encoder({config.width, config.layers, config.heads, config.expansion, config.dropout, true,
                 config.reach}),
        head(config.width, data.classes) {
    if (config.positions) positions.emplace(config.width);
  }

  Index steps_for(Index frames) const { return backbone.steps_for(frames); }

  struct Cache {
    Backbone<T>::Cache backbone;
    Encoder<T>::Cache encoder;
    Linear<T>::Cache head;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = backbone.forward(std::move(x), context, inner(cache, &Cache::backbone));
    if (positions) x = positions->forward(std::move(x), context);
    x = encoder.forward(std::move(x), context, inner(cache, &Cache::encoder));
    return head.forward(std::move(x), context, inner(cache, &Cache::head));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Continuous& grad) const {
    dy = head.backward(std::move(dy), context, cache.head, grad.head);
    dy = encoder.backward(std::move(dy), context, cache.encoder, grad.encoder);
    return backbone.backward(std::move(dy), context, cache.backbone, grad.backbone);
  }

  void visit(this auto& self, auto&& f) {
    f("", self.backbone);
    f("encoder", self.encoder);
    f("head", self.head);
  }
};

}  // namespace kinegraph
