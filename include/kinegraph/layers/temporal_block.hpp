#pragma once

#include "kinegraph/layers/batch_norm.hpp"
#include "kinegraph/layers/dropout.hpp"
#include "kinegraph/layers/elementwise.hpp"
#include "kinegraph/layers/pooling.hpp"
#include "kinegraph/layers/temporal_conv.hpp"

namespace kinegraph {

/// y = x + dropout(ReLU(norm(conv(x)))). With a stride, the residual x keeps every stride-th frame.
template <class T>
struct TemporalBlock {
  using Scalar = T;

  TemporalConv<T> conv;
  BatchNorm<T> norm;
  Dropout<T> dropout;
  WindowPool<T> subsample;

  TemporalBlock(Index width, Index taps, Index stride, double dropout_rate)
      : conv(width, width, taps, stride),
        norm(width, Relu::yes),
        dropout(dropout_rate),
        subsample{1, stride} {}

  struct Cache {
    TemporalConv<T>::Cache conv;
    BatchNorm<T>::Cache norm;
    Dropout<T>::Cache dropout;
    WindowPool<T>::Cache subsample;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    auto y = norm.after(conv, x, context, inner(cache, &Cache::conv), inner(cache, &Cache::norm));
    y = dropout.forward(std::move(y), context, inner(cache, &Cache::dropout));
    return add(std::move(y), subsample.forward(x, context, inner(cache, &Cache::subsample)), context);
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, TemporalBlock& grad) const {
    auto dx = dropout.backward(dy, context, cache.dropout, grad.dropout);
    dx = norm.backward(std::move(dx), context, cache.norm, grad.norm);
    dx = conv.backward(std::move(dx), context, cache.conv, grad.conv);
    return add(std::move(dx), subsample.backward(dy, context, cache.subsample, grad.subsample), context);
  }

  void visit(this auto& self, auto&& f) {
    f("conv", self.conv);
    f("norm", self.norm);
  }
};

}  // namespace kinegraph
