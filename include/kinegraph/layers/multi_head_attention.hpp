#pragma once

#include "kinegraph/layers/dot_product_attention.hpp"
#include "kinegraph/layers/linear.hpp"

namespace kinegraph {

/// Self-attention: project each step to Q, K and V, attend in each head, and project the heads back.
template <class T>
struct MultiHeadAttention {
  using Scalar = T;

  Linear<T> in_proj;
  DotProductAttention<T> attention;
  Linear<T> out_proj;

  MultiHeadAttention(Index width, Index heads, double dropout, Index reach = 0)
      : in_proj(width, 3 * width), attention{heads, Dropout<T>(dropout), reach}, out_proj(width, width) {
    require_in_range("reach", reach, 0, 65'536);
    require(heads > 0 && width % heads == 0, "width {} is not divisible by {} heads", width, heads);
  }

  struct Cache {
    Linear<T>::Cache in_proj, out_proj;
    DotProductAttention<T>::Cache attention;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = in_proj.forward(std::move(x), context, inner(cache, &Cache::in_proj));
    x = attention.forward(std::move(x), context, inner(cache, &Cache::attention));
    return out_proj.forward(std::move(x), context, inner(cache, &Cache::out_proj));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache,
                         MultiHeadAttention& grad) const {
    dy = out_proj.backward(std::move(dy), context, cache.out_proj, grad.out_proj);
    dy = attention.backward(std::move(dy), context, cache.attention, grad.attention);
    return in_proj.backward(std::move(dy), context, cache.in_proj, grad.in_proj);
  }

  void visit(this auto& self, auto&& f) {
    f("in_proj_", self.in_proj);
    f("out_proj", self.out_proj);
  }
};

}  // namespace kinegraph
