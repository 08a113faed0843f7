#pragma once

#include "kinegraph/layers/elementwise.hpp"

namespace kinegraph {

/// ST-ATT (SLR-Net, section 3.5.2): y = x + x a, where a = sigmoid(x . weight + bias).
/// There is one a for each joint in each frame, so a poorly tracked joint can have a lower weight.
template <class T>
struct SpatiotemporalAttention {
  using Scalar = T;

  Parameter<T> weight;  ///< [1, channels, 1, 1]
  Parameter<T> bias;

  explicit SpatiotemporalAttention(Index channels)
      : weight(Parameter<T>::random({1, channels, 1, 1}, Kind::weight, channels)),
        bias(Parameter<T>::random({1}, Kind::bias, channels)) {}

  struct Cache : InputCache<T> {
    Activation<T> a;  ///< [clips, frames, joints, 1]
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    require_channels("spatiotemporal attention", x, weight.size());
    const auto a = context.make<T>(x.with_channels(1));
    if (cache) *cache = {{x}, a};
    auto y = context.reuse(x);
    kernels::for_each_row(context, x, [&](Row row, auto channels) {
      a(row, 0) = sigmoid(channels.sum([&](auto c) { return x(row, c) * weight[c]; }) + bias[0]);
      channels.for_each([&](auto c) { y(row, c) = x(row, c) * (1 + a(row, 0)); });
    });
    context.report_attention("joints", a);
    return y;
  }

  /// With s the sigmoid's argument:  ds = (dy . x) a (1 - a),
  ///   dweight = sum(ds x),  dbias = sum(ds),  dx = dy (1 + a) + ds weight.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache,
                         SpatiotemporalAttention& grad) const {
    const auto &x = cache.x, &a = cache.a;
    const auto ds = context.make<T>(a);
    auto dx = context.reuse(dy);
    const auto dweight = kernels::sum_over_batch(context, x, 1, [&](Row row, auto channels, Sums<T> sum) {
      ds(row, 0) = channels.sum([&](auto c) { return dy(row, c) * x(row, c); }) * a(row, 0) * (1 - a(row, 0));
      channels.for_each([&](auto c) {
        sum(0, c) += x(row, c) * ds(row, 0);
        dx(row, c) = dy(row, c) * (1 + a(row, 0)) + weight[c] * ds(row, 0);
      });
    });
    for (Index c = 0; c < x.channels; ++c) grad.weight[c] += dweight(0, c);
    add_bias_gradient(ds, context, grad.bias);
    return dx;
  }

  void visit(this auto& self, auto&& f) {
    f("weight", self.weight);
    f("bias", self.bias);
  }
};

}  // namespace kinegraph
