#pragma once

// Parameter-free operations that layers are composed of.

#include <cmath>

#include "kinegraph/kernels/float/gaussian.hpp"
#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

template <class T>
T sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

/// y = a + b. The gradient of each is dy itself.
template <class T>
Activation<T> add(Activation<T> a, const Activation<T>& b, Context& context) {
  auto y = context.reuse(a);
  kernels::for_each_value(context, y, [&](Row row, auto c) { y(row, c) = a(row, c) + b(row, c); });
  return y;
}

/// y = max(a + b, 0), in one pass. The gradient of each is relu_backward(dy, y).
template <class T>
Activation<T> add_relu(Activation<T> a, const Activation<T>& b, Context& context) {
  auto y = context.reuse(a);
  kernels::for_each_value(context, y, [&](Row row, auto c) {
    const auto sum = a(row, c) + b(row, c);
    y(row, c) = mask_if_positive(sum, sum);
  });
  return y;
}

/// dx = dy where y > 0. It needs only the output, which the next layer caches anyway.
template <class T>
Activation<T> relu_backward(Activation<T> dy, const Activation<T>& y, Context& context) {
  auto dx = context.reuse(dy);
  kernels::for_each_value(context, dx,
                          [&](Row row, auto c) { dx(row, c) = mask_if_positive(y(row, c), dy(row, c)); });
  return dx;
}

/// GELU:  y = x Phi(x), a smooth approximation of ReLU.
template <class T>
Activation<T> gelu(Activation<T> x, Context& context) {
  auto y = context.reuse(x);
  kernels::for_each_value(context, y,
                          [&](Row row, auto c) { y(row, c) = x(row, c) * compute_normal_cdf(x(row, c)); });
  return y;
}

/// dx = dy (Phi(x) + x phi(x))
template <class T>
Activation<T> gelu_backward(Activation<T> dy, const Activation<T>& x, Context& context) {
  auto dx = context.reuse(dy);
  kernels::for_each_value(context, dx, [&](Row row, auto c) {
    dx(row, c) = dy(row, c) * (compute_normal_cdf(x(row, c)) + x(row, c) * compute_normal_pdf(x(row, c)));
  });
  return dx;
}

/// Copies the channels in `range` of `x`. This and `concatenate` are each other's backward pass.
template <class T>
Activation<T> channels_in(const Activation<T>& x, Range range, Context& context) {
  auto y = context.make<T>(x.with_channels(range.size()));
  for (Index row = 0; row < x.rows(); ++row) std::copy_n(&x(row, range.begin), y.channels, &y(row, 0));
  return y;
}

/// Concatenates `a` and `b` along the channel axis.
template <class T>
Activation<T> concatenate(const Activation<T>& a, const Activation<T>& b, Context& context) {
  auto y = context.make<T>(a.with_channels(a.channels + b.channels));
  for (Index row = 0; row < y.rows(); ++row)
    std::copy_n(&b(row, 0), b.channels, std::copy_n(&a(row, 0), a.channels, &y(row, 0)));
  return y;
}

/// Adds the sum of dy's rows to `bias_gradient`: the backward pass of "add a bias to every row".
template <class T>
void add_bias_gradient(const Activation<T>& dy, Context& context, Parameter<T>& bias_gradient) {
  const auto sum = kernels::sum_over_batch(context, dy, 1, kernels::make_row_accumulator(dy));
  for (Index c = 0; c < dy.channels; ++c) bias_gradient[c] += sum(0, c);
}

}  // namespace kinegraph
