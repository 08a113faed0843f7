#pragma once

#include "kinegraph/layers/batch_norm.hpp"
#include "kinegraph/layers/linear.hpp"
#include "kinegraph/layers/unfold.hpp"

namespace kinegraph {

/// A temporal convolution as an unfold followed by a linear layer with a bias. It suits few taps and any
/// dilation. For many taps, `TemporalConv` needs far fewer multiplications.
template <class T>
struct UnfoldedConv {
  using Scalar = T;

  Unfold<T> unfold;
  Linear<T> linear;

  UnfoldedConv(Index in, Index out, Unfold<T> windows = {})
      : unfold(windows), linear(Linear<T>::convolution(in, out, windows.taps, Bias::yes)) {}

  struct Cache {
    Unfold<T>::Cache unfold;
    Linear<T>::Cache linear;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr,
                        Epilogue<T> epilogue = {}) const {
    x = unfold.forward(std::move(x), context, inner(cache, &Cache::unfold));
    return linear.forward(std::move(x), context, inner(cache, &Cache::linear), epilogue);
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, UnfoldedConv& grad) const {
    dy = linear.backward(std::move(dy), context, cache.linear, grad.linear);
    return unfold.backward(std::move(dy), context, cache.unfold, grad.unfold);
  }

  void visit(this auto& self, auto&& f) { f("", self.linear); }
};

/// A 1x1 convolution and its batch norm.
template <class T>
struct Projection {
  using Scalar = T;

  UnfoldedConv<T> conv;
  BatchNorm<T> norm;
  std::array<const char*, 2> names;  ///< the state_dict keys of `conv` and `norm`

  Projection(Index in, Index out, Index stride, Relu fused_relu,
             std::array<const char*, 2> member_names = {"0", "1"})
      : conv(in, out, {.stride = stride}), norm(out, fused_relu), names(member_names) {}

  struct Cache {
    UnfoldedConv<T>::Cache conv;
    BatchNorm<T>::Cache norm;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    return norm.after(conv, std::move(x), context, inner(cache, &Cache::conv), inner(cache, &Cache::norm));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Projection& grad) const {
    dy = norm.backward(std::move(dy), context, cache.norm, grad.norm);
    return conv.backward(std::move(dy), context, cache.conv, grad.conv);
  }

  void visit(this auto& self, auto&& f) {
    f(self.names[0], self.conv);
    f(self.names[1], self.norm);
  }
};

}  // namespace kinegraph
