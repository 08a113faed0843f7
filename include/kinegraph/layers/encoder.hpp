#pragma once

// The transformer encoder: CSLEN in section 3.3 of the continuous paper.

#include <optional>

#include "kinegraph/layers/feed_forward.hpp"
#include "kinegraph/layers/layer_norm.hpp"
#include "kinegraph/layers/multi_head_attention.hpp"
#include "kinegraph/layers/stack.hpp"

namespace kinegraph {

struct EncoderConfig {
  Index width = 512, layers = 2, heads = 8;
  Index expansion = 4;  ///< the feed-forward layer's hidden width, divided by `width`
  double dropout = 0.1;
  bool pre_norm = false;
  Index reach = 0;        ///< the attention radius, in steps; 0 is unlimited
  double epsilon = 1e-5;  ///< of the layer norms

  void visit(this auto& self, auto&& f) {
    f("width", self.width);
    f("layers", self.layers);
    f("heads", self.heads);
    f("expansion", self.expansion);
    f("dropout", self.dropout);
    f("pre_norm", self.pre_norm);
    f("reach", self.reach);
    f("epsilon", self.epsilon);
  }

  void set_frozen_defaults() {
    *this = {.width = 512,
             .layers = 2,
             .heads = 8,
             .expansion = 4,
             .dropout = 0.1,
             .pre_norm = false,
             .reach = 0,
             .epsilon = 1e-5};
  }

  EncoderConfig with_width(Index new_width) const {
    EncoderConfig config = *this;
    config.width = new_width;
    return config;
  }
};

/// Post-norm, as in the paper:  y = norm(x + dropout(body(x))).
/// Pre-norm:  y = x + dropout(body(norm(x))). Its gradient has an identity path, so training is more stable.
template <class Body>
struct Residual {
  using Scalar = Body::Scalar;
  using T = Scalar;

  Body body;
  LayerNorm<T> norm;
  Dropout<T> dropout;
  bool pre_norm;

  Residual(Body layer, const EncoderConfig& config)
      : body(std::move(layer)),
        norm(config.width, config.epsilon),
        dropout(config.dropout),
        pre_norm(config.pre_norm) {}

  struct Cache {
    Body::Cache body;
    LayerNorm<T>::Cache norm;
    Dropout<T>::Cache dropout;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    auto y = pre_norm ? norm.forward(x, context, inner(cache, &Cache::norm)) : x;
    y = body.forward(std::move(y), context, inner(cache, &Cache::body));
    y = dropout.forward(std::move(y), context, inner(cache, &Cache::dropout));
    y = add(std::move(y), x, context);
    return pre_norm ? y : norm.forward(std::move(y), context, inner(cache, &Cache::norm));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Residual& grad) const {
    if (!pre_norm) dy = norm.backward(std::move(dy), context, cache.norm, grad.norm);
    auto dx = dropout.backward(dy, context, cache.dropout, grad.dropout);
    dx = body.backward(std::move(dx), context, cache.body, grad.body);
    if (pre_norm) dx = norm.backward(std::move(dx), context, cache.norm, grad.norm);
    return add(std::move(dx), dy, context);
  }

  void visit(this auto& self, auto&& f) {
    f("body", self.body);
    f("norm", self.norm);
  }
};

/// Self-attention across the steps, then a position-wise feed-forward layer.
template <class T, Nonlinearity F = Nonlinearity::relu>
struct EncoderLayer {
  using Scalar = T;

  Residual<MultiHeadAttention<T>> attention;
  Residual<FeedForward<T, F>> feed_forward;

  explicit EncoderLayer(const EncoderConfig& config)
      : attention({config.width, config.heads, config.dropout, config.reach}, config),
        feed_forward({config.width, config.expansion * config.width, config.dropout}, config) {}

  struct Cache {
    Residual<MultiHeadAttention<T>>::Cache attention;
    Residual<FeedForward<T, F>>::Cache feed_forward;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = attention.forward(std::move(x), context, inner(cache, &Cache::attention));
    return feed_forward.forward(std::move(x), context, inner(cache, &Cache::feed_forward));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, EncoderLayer& grad) const {
    dy = feed_forward.backward(std::move(dy), context, cache.feed_forward, grad.feed_forward);
    return attention.backward(std::move(dy), context, cache.attention, grad.attention);
  }

  void visit(this auto& self, auto&& f) {
    f("self_attn", self.attention.body);
    f("norm1", self.attention.norm);
    f("", self.feed_forward.body);
    f("norm2", self.feed_forward.norm);
  }
};

/// Preserves the shape [clips, steps, 1, width]. Pre-norm layers' output is unnormalised, so a final layer
/// norm follows them.
template <class T, Nonlinearity F = Nonlinearity::relu>
struct Encoder {
  using Scalar = T;

  Stack<EncoderLayer<T, F>> layers;
  std::optional<LayerNorm<T>> norm;

  explicit Encoder(const EncoderConfig& config) {
    require_in_range("layers", config.layers, 0, 48);
    require_in_range("expansion", config.expansion, 1, 8);
    require_in_range("epsilon", config.epsilon, 1e-20, 1);
    for (Index i = 0; i < config.layers; ++i) layers.layers.emplace_back(config);
    if (config.pre_norm) norm.emplace(config.width, config.epsilon);
  }

  struct Cache {
    Stack<EncoderLayer<T, F>>::Cache layers;
    LayerNorm<T>::Cache norm;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = layers.forward(std::move(x), context, inner(cache, &Cache::layers));
    return norm ? norm->forward(std::move(x), context, inner(cache, &Cache::norm)) : x;
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Encoder& grad) const {
    if (norm) dy = norm->backward(std::move(dy), context, cache.norm, *grad.norm);
    return layers.backward(std::move(dy), context, cache.layers, grad.layers);
  }

  void visit(this auto& self, auto&& f) {
    f("layers", self.layers);
    f("norm", self.norm);
  }
};

}  // namespace kinegraph
