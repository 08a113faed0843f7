#pragma once

#include "kinegraph/layers/dropout.hpp"
#include "kinegraph/layers/linear.hpp"

namespace kinegraph {

enum class Nonlinearity { relu, gelu };

/// y = linear2(dropout(f(linear1(x)))), for each step independently.
template <class T, Nonlinearity F = Nonlinearity::relu>
struct FeedForward {
  using Scalar = T;
  static constexpr bool kRelu = F == Nonlinearity::relu;
  Linear<T> linear1;
  Dropout<T> dropout;
  Linear<T> linear2;

  FeedForward(Index width, Index hidden, double dropout_rate)
      : linear1(width, hidden), dropout(dropout_rate), linear2(hidden, width) {}

  struct Cache {
    Linear<T>::Cache linear1, linear2;
    Dropout<T>::Cache dropout;
    Activation<T> hidden;  ///< GELU's input
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = linear1.forward(std::move(x), context, inner(cache, &Cache::linear1), {.relu = kRelu});
    if constexpr (!kRelu) {
      if (cache) cache->hidden = x;
      x = gelu(std::move(x), context);
    }
    x = dropout.forward(std::move(x), context, inner(cache, &Cache::dropout));
    return linear2.forward(std::move(x), context, inner(cache, &Cache::linear2));
  }

  /// linear2's input substitutes for the ReLU's output: where they differ in sign, dropout has zeroed dy.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, FeedForward& grad) const {
    dy = linear2.backward(std::move(dy), context, cache.linear2, grad.linear2);
    dy = dropout.backward(std::move(dy), context, cache.dropout, grad.dropout);
    if constexpr (kRelu) {
      dy = relu_backward(std::move(dy), cache.linear2.x, context);
    } else {
      dy = gelu_backward(std::move(dy), cache.hidden, context);
    }
    return linear1.backward(std::move(dy), context, cache.linear1, grad.linear1);
  }

  void visit(this auto& self, auto&& f) {
    f("linear1", self.linear1);
    f("linear2", self.linear2);
  }
};

}  // namespace kinegraph
