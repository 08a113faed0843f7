#pragma once

#include "kinegraph/layers/unfold.hpp"

namespace kinegraph {

/// The maximum over a sliding temporal window. Padding is zeros, which has no effect after a ReLU.
template <class T>
struct MaxPool {
  using Scalar = T;

  Unfold<T> unfold;

  struct Cache {
    Unfold<T>::Cache unfold;
    Activation<T> windows;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    const auto windows = unfold.forward(x, context, inner(cache, &Cache::unfold));
    if (cache) cache->windows = windows;
    auto y = context.make<T>(windows.with_channels(x.channels));
    parallel_for(context.threads, y.size(), 8,
                 [&](Index i) { y.data()[i] = windows.data()[find_argmax(windows, i)]; });
    return y;
  }

  /// y depends only on each window's maximum, so only that element receives the gradient.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, MaxPool& grad) const {
    auto d_windows = context.zeros<T>(cache.windows);
    parallel_for(context.threads, dy.size(), 8,
                 [&](Index i) { d_windows.data()[find_argmax(cache.windows, i)] = dy.data()[i]; });
    return unfold.backward(std::move(d_windows), context, cache.unfold, grad.unfold);
  }

  void visit(this auto& /*self*/, auto&& /*f*/) {}

 private:
  Index find_argmax(const Activation<T>& windows, Index output_index) const {
    const T* window = windows.data() + output_index * unfold.taps;
    return std::ranges::max_element(window, window + unfold.taps) - windows.data();
  }
};

}  // namespace kinegraph
