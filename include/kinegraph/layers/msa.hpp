#pragma once

#include <optional>

#include "kinegraph/layers/multi_scale_attention.hpp"
#include "kinegraph/layers/multi_scale_gcn.hpp"

namespace kinegraph {

/// MSA (SLR-Net, section 3.3): MS-GCN, then MS-ATT.
template <class T>
struct Msa {
  using Scalar = T;

  MultiScaleGcn<T> gcn;
  std::optional<MultiScaleAttention<T>> attention;

  Msa(const Graph& graph, Index in, Index out, Index scales, bool with_attention = true)
      : gcn(graph, in, out, scales) {
    if (with_attention) attention.emplace(out);
  }

  struct Cache {
    MultiScaleGcn<T>::Cache gcn;
    MultiScaleAttention<T>::Cache attention;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = gcn.forward(std::move(x), context, inner(cache, &Cache::gcn));
    if (attention) x = attention->forward(std::move(x), context, inner(cache, &Cache::attention));
    if (cache) cache->attention.release_input();
    return x;
  }

  /// Recomputes the output of the forward pass that filled `cache`.
  Activation<T> recompute_output(const Cache& cache, Context& context) const {
    auto x = gcn.recompute_output(cache.gcn, context);
    return attention ? attention->recompute_output(std::move(x), cache.attention, context) : x;
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Msa& grad) const {
    if (attention) {
      const auto attention_cache = cache.attention.with_input(gcn.recompute_output(cache.gcn, context));
      dy = attention->backward(std::move(dy), context, attention_cache, *grad.attention);
    }
    return gcn.backward(std::move(dy), context, cache.gcn, grad.gcn);
  }

  void visit(this auto& self, auto&& f) {
    f("gcn", self.gcn);
    f("", self.attention);
  }
};

}  // namespace kinegraph
