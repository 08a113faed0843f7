#pragma once

#include "kinegraph/models/backbone.hpp"

namespace kinegraph {

/// The default model for single signs: [clips, frames, joints, channels] to logits [clips, 1, 1, classes].
template <class T>
struct Isolated {
  using Scalar = T;
  using Config = BackboneConfig;
  static constexpr const char* kName = "isolated";

  Backbone<T> backbone;
  GlobalPool<T> pool;
  Dropout<T> dropout;
  Linear<T> head;

  explicit Isolated(const Interface& data, const Config& config = {})
      : backbone(data.validate(), config.validate()),
        dropout(config.dropout),
        head(config.width, data.classes) {}

  struct Cache {
    Backbone<T>::Cache backbone;
    GlobalPool<T>::Cache pool;
    Dropout<T>::Cache dropout;
    Linear<T>::Cache head;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = backbone.forward(std::move(x), context, inner(cache, &Cache::backbone));
    x = pool.forward(std::move(x), context, inner(cache, &Cache::pool));
    x = dropout.forward(std::move(x), context, inner(cache, &Cache::dropout));
    return head.forward(std::move(x), context, inner(cache, &Cache::head));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Isolated& grad) const {
    dy = head.backward(std::move(dy), context, cache.head, grad.head);
    dy = dropout.backward(std::move(dy), context, cache.dropout, grad.dropout);
    dy = pool.backward(std::move(dy), context, cache.pool, grad.pool);
    return backbone.backward(std::move(dy), context, cache.backbone, grad.backbone);
  }

  void visit(this auto& self, auto&& f) {
    f("", self.backbone);
    f("head", self.head);
  }
};

}  // namespace kinegraph
