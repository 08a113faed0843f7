#pragma once

#include "kinegraph/layers/linear.hpp"
#include "kinegraph/layers/pooling.hpp"

namespace kinegraph {

/// MS-ATT (SLR-Net, equation 5): y = x + x a, where a = sigmoid(excite(ReLU(squeeze(mean of the clip)))).
/// There is one a for each clip and channel, so each sign can weight the scales differently.
template <class T>
struct MultiScaleAttention {
  using Scalar = T;

  Linear<T> squeeze, excite;

  explicit MultiScaleAttention(Index channels)
      : squeeze(channels, std::max<Index>(channels / 2, 1)), excite(squeeze.outputs, channels) {}

  struct Cache : InputCache<T> {
    Activation<T> a;  ///< [clips, 1, 1, C]
    GlobalPool<T>::Cache pool;
    Linear<T>::Cache squeeze, excite;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    auto a = GlobalPool<T>{}.forward(x, context, inner(cache, &Cache::pool));
    a = squeeze.forward(std::move(a), context, inner(cache, &Cache::squeeze), {.relu = true});
    a = excite.forward(std::move(a), context, inner(cache, &Cache::excite));
    for (T& value : a.values()) value = sigmoid(value);
    context.report_attention("scales", a);
    if (cache) {
      cache->x = x;
      cache->a = a;
    }
    return apply_gate(std::move(x), a, context);
  }

  /// Recomputes the output of the forward pass that filled `cache`, from that pass's input `x`.
  static Activation<T> recompute_output(Activation<T> x, const Cache& cache, Context& context) {
    return apply_gate(std::move(x), cache.a, context);
  }

  static Activation<T> apply_gate(Activation<T> x, const Activation<T>& a, Context& context) {
    const auto frame_gates = GlobalPool<T>::repeat_over_frames(a, x.clips, context);
    auto y = context.reuse(x);
    kernels::for_each_value(
        context, y, [&](Row row, auto c) { y(row, c) = x(row, c) * (frame_gates(row.frame, c) + 1); });
    return y;
  }

  /// y depends on x directly and through a:  da = the clip's sum of dy x,  dx = dy (1 + a) + dx through a.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache,
                         MultiScaleAttention& grad) const {
    const auto& x = cache.x;
    auto d = kernels::sum_over_joints(context, x, [&](Row row, auto c) { return dy(row, c) * x(row, c); });
    d = kernels::sum_over_each_clip(context, d);
    for (Index i = 0; i < d.size(); ++i) d.data()[i] *= cache.a.data()[i] * (1 - cache.a.data()[i]);
    d = excite.backward(std::move(d), context, cache.excite, grad.excite);
    d = relu_backward(std::move(d), cache.excite.x, context);
    d = squeeze.backward(std::move(d), context, cache.squeeze, grad.squeeze);
    const auto dx_through_a = GlobalPool<T>::compute_frame_gradient(std::move(d), context, cache.pool);

    const auto frame_gates = GlobalPool<T>::repeat_over_frames(cache.a, x.clips, context);
    auto dx = context.reuse(dy);
    kernels::for_each_value(context, dx, [&](Row row, auto c) {
      dx(row, c) = dy(row, c) * (frame_gates(row.frame, c) + 1) + dx_through_a(row.frame, c);
    });
    return dx;
  }

  void visit(this auto& self, auto&& f) {
    f("squeeze", self.squeeze);
    f("excite", self.excite);
  }
};

}  // namespace kinegraph
