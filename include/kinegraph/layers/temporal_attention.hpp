#pragma once

#include "kinegraph/layers/elementwise.hpp"
#include "kinegraph/layers/temporal_conv.hpp"

namespace kinegraph {

/// T-ATT (SLR-Net, section 3.4): y = x + x a, where a = sigmoid(conv(mean over the joints) + bias).
/// There is one a for each frame, so key poses can have a higher weight than the transitions between them.
template <class T>
struct TemporalAttention {
  using Scalar = T;

  TemporalConv<T> conv;
  Parameter<T> bias;

  explicit TemporalAttention(Index channels, Index taps = 9)
      : conv(TemporalConv<T>::conv1d(channels, 1, taps)),
        bias(Parameter<T>::random({1}, Kind::bias, channels * taps)) {}

  struct Cache : InputCache<T> {
    Activation<T> a;  ///< [clips, frames, 1, 1]
    TemporalConv<T>::Cache conv;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    const T inverse_joint_count = 1 / static_cast<T>(x.joints);
    auto a = kernels::sum_over_joints(context, x,
                                      [&](Row row, auto c) { return x(row, c) * inverse_joint_count; });
    a = conv.forward(std::move(a), context, inner(cache, &Cache::conv));
    for (T& value : a.values()) value = sigmoid(value + bias[0]);
    context.report_attention("time", a);
    if (cache) {
      cache->x = x;
      cache->a = a;
    }
    auto y = context.reuse(x);
    kernels::for_each_value(context, y,
                            [&](Row row, auto c) { y(row, c) = x(row, c) * (1 + a(row.frame, 0)); });
    return y;
  }

  /// y depends on x directly and through a:  da = the frame's sum of dy x,  dx = dy (1 + a) + dx through a.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache,
                         TemporalAttention& grad) const {
    const auto &x = cache.x, &a = cache.a;
    const auto products =
        kernels::sum_over_joints(context, x, [&](Row row, auto c) { return dy(row, c) * x(row, c); });
    auto d = context.make<T>(a);
    kernels::for_each_row(context, products, [&](Row t, auto channels) {
      d(t, 0) = channels.sum([&](auto c) { return products(t, c); }) * a(t, 0) * (1 - a(t, 0));
    });
    add_bias_gradient(d, context, grad.bias);
    const auto d_mean = conv.backward(std::move(d), context, cache.conv, grad.conv);

    const T inverse_joint_count = 1 / static_cast<T>(x.joints);
    auto dx = context.reuse(dy);
    kernels::for_each_value(context, dx, [&](Row row, auto c) {
      dx(row, c) = dy(row, c) * (1 + a(row.frame, 0)) + d_mean(row.frame, c) * inverse_joint_count;
    });
    return dx;
  }

  void visit(this auto& self, auto&& f) {
    f("", self.conv);
    f("bias", self.bias);
  }
};

}  // namespace kinegraph
