#pragma once

#include <vector>

#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// A sequence of layers of one type.
template <class L>
struct Stack {
  using Scalar = L::Scalar;

  std::vector<L> layers;

  struct Cache {
    std::vector<typename L::Cache> layers;
  };

  Activation<Scalar> forward(Activation<Scalar> x, Context& context, Cache* cache = nullptr) const {
    if (cache) cache->layers.resize(layers.size());
    for (std::size_t i = 0; i < layers.size(); ++i) {
      x = layers[i].forward(std::move(x), context, cache ? &cache->layers[i] : nullptr);
    }
    return x;
  }

  Activation<Scalar> backward(Activation<Scalar> dy, Context& context, const Cache& cache,
                              Stack& grad) const {
    for (std::size_t i = layers.size(); i-- > 0;) {
      dy = layers[i].backward(std::move(dy), context, cache.layers[i], grad.layers[i]);
    }
    return dy;
  }

  void visit(this auto& self, auto&& f) { f("", self.layers); }
};

}  // namespace kinegraph
