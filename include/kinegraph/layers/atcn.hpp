#pragma once

#include <optional>

#include "kinegraph/layers/batch_norm.hpp"
#include "kinegraph/layers/temporal_attention.hpp"

namespace kinegraph {

/// ATCN (SLR-Net, section 3.4): a temporal convolution, batch norm, then T-ATT.
template <class T>
struct Atcn {
  using Scalar = T;

  TemporalConv<T> conv;
  BatchNorm<T> norm;
  std::optional<TemporalAttention<T>> attention;

  Atcn(Index channels, Index taps, Index stride, bool with_attention = true)
      : conv(channels, channels, taps, stride), norm(channels) {
    if (with_attention) attention.emplace(channels);
  }

  struct Cache {
    TemporalConv<T>::Cache conv;
    BatchNorm<T>::Cache norm;
    TemporalAttention<T>::Cache attention;

    void release_input() { conv.release_input(); }
    Cache with_input(Activation<T> x) const { return {conv.with_input(std::move(x)), norm, attention}; }
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = norm.after(conv, std::move(x), context, inner(cache, &Cache::conv), inner(cache, &Cache::norm));
    if (attention) x = attention->forward(std::move(x), context, inner(cache, &Cache::attention));
    if (cache) cache->attention.release_input();
    return x;
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Atcn& grad) const {
    if (attention) {
      const auto attention_cache = cache.attention.with_input(norm.recompute_output(cache.norm, context));
      dy = attention->backward(std::move(dy), context, attention_cache, *grad.attention);
    }
    dy = norm.backward(std::move(dy), context, cache.norm, grad.norm);
    return conv.backward(std::move(dy), context, cache.conv, grad.conv);
  }

  void visit(this auto& self, auto&& f) {
    f("conv", self.conv);
    f("norm", self.norm);
    f("attention", self.attention);
  }
};

}  // namespace kinegraph
