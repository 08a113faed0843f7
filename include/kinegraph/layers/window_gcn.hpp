#pragma once

#include <optional>

#include "kinegraph/layers/multi_scale_gcn.hpp"
#include "kinegraph/layers/pooling.hpp"
#include "kinegraph/layers/spatiotemporal_attention.hpp"

namespace kinegraph {

/// MSSTA (SLR-Net, section 3.5): MSST-GCN, a graph convolution over a window of frames, then ST-ATT.
///
/// The paper connects each joint to its neighbours in every frame of the window, with the block matrix of
/// `window_adjacency`. All its blocks are A_k, so each degree is multiplied by `window`. After normalisation
/// it equals a mean over the window followed by A_k, at 1 / window^2 of the cost.
template <class T>
struct WindowGcn {
  using Scalar = T;

  WindowPool<T> window;
  MultiScaleGcn<T> gcn;
  std::optional<SpatiotemporalAttention<T>> attention;

  WindowGcn(const Graph& graph, Index in, Index out, Index scales, WindowPool<T> windows,
            bool with_attention = true)
      : window(windows), gcn(graph, in, out, scales) {
    if (with_attention) attention.emplace(out);
  }

  struct Cache {
    WindowPool<T>::Cache window;
    MultiScaleGcn<T>::Cache gcn;
    SpatiotemporalAttention<T>::Cache attention;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = window.forward(std::move(x), context, inner(cache, &Cache::window));
    x = gcn.forward(std::move(x), context, inner(cache, &Cache::gcn));
    if (attention) x = attention->forward(std::move(x), context, inner(cache, &Cache::attention));
    if (cache) cache->attention.release_input();
    return x;
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, WindowGcn& grad) const {
    if (attention) {
      const auto attention_cache = cache.attention.with_input(gcn.recompute_output(cache.gcn, context));
      dy = attention->backward(std::move(dy), context, attention_cache, *grad.attention);
    }
    dy = gcn.backward(std::move(dy), context, cache.gcn, grad.gcn);
    return window.backward(std::move(dy), context, cache.window, grad.window);
  }

  void visit(this auto& self, auto&& f) {
    f("gcn", self.gcn);
    f("attention", self.attention);
  }
};

}  // namespace kinegraph
