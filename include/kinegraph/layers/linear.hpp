#pragma once

#include <optional>

#include "kinegraph/kernels/weights.hpp"
#include "kinegraph/layers/elementwise.hpp"

namespace kinegraph {

enum class Bias { no, yes };

/// y = x W' + b, for each joint in each frame.
template <class T>
struct Linear {
  using Scalar = T;

  Index inputs, outputs;
  Parameter<T> weight;  ///< [outputs, inputs]
  std::optional<Parameter<T>> bias;

  Linear(Index in, Index out, Bias with_bias = Bias::yes) : Linear({out, in}, with_bias) {}

  /// Makes a linear layer whose weight has the shape of a PyTorch 1x1 convolution's.
  static Linear pointwise(Index in, Index out, Bias with_bias = Bias::no) {
    return convolution(in, out, 1, with_bias);
  }

  /// A layer of `in * taps` inputs, with the weight shaped as a convolution's: see unfolded_conv.hpp.
  static Linear convolution(Index in, Index out, Index taps, Bias with_bias) {
    return Linear({out, in, taps, 1}, with_bias);
  }

  struct Cache {
    Activation<T> x;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr,
                        Epilogue<T> epilogue = {}) const {
    require_channels("a linear layer", x, inputs);
    auto y = context.make<T>(x.with_channels(outputs));
    packed_weights_.multiply(context, x.matrix(), y.matrix(),
                             {.bias = bias ? bias->data() : nullptr, .epilogue = epilogue});
    if (cache) cache->x = std::move(x);
    return y;
  }

  /// dW = dy' x,  db = the sum of dy's rows,  dx = dy W
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Linear& grad) const {
    add_gradients(dy, context, cache, grad);
    auto dx = context.make<T>(cache.x);
    kernels::gemm(context, dy.matrix(), get_weight_matrix(), dx.matrix());
    return dx;
  }

  /// Accumulates dW and db without computing dx, which is sufficient for a network's first layer.
  void add_gradients(const Activation<T>& dy, Context& context, const Cache& cache, Linear& grad) const {
    kernels::accumulate_gemm_tn(context, dy.matrix(), cache.x.matrix(),
                                Matrix<T>{grad.weight.data(), outputs, inputs});
    if (bias) add_bias_gradient(dy, context, *grad.bias);
  }

  void prepare(const Target& target) {
    packed_weights_.prepare(target, weight, inputs, 1, [&](T* packed) {
      kernels::pack(target.threads, get_weight_matrix().transposed(), packed);
    });
  }

  void visit(this auto& self, auto&& f) {
    f("weight", self.weight);
    f("bias", self.bias);
  }

 private:
  Linear(const Dimensions& dimensions, Bias with_bias)
      : inputs(dimensions[1] * (dimensions.size() > 2 ? dimensions[2] : 1)),
        outputs(dimensions[0]),
        weight(Parameter<T>::random(dimensions, Kind::weight, inputs)) {
    if (with_bias == Bias::yes) bias = Parameter<T>::random({outputs}, Kind::bias, inputs);
  }

  Matrix<const T> get_weight_matrix() const { return {weight.data(), outputs, inputs}; }

  kernels::KernelWeights<T> packed_weights_;
};

}  // namespace kinegraph
