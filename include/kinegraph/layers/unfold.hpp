#pragma once

#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// Concatenates the frames of each window along the channels (im2col), zero-padding both ends of a clip:
///   y[t, v, c taps + k] = x[t stride + (k - taps / 2) dilation, v, c].
template <class T>
struct Unfold {
  using Scalar = T;

  Index taps = 1, stride = 1, dilation = 1;

  struct Cache {
    Shape x;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    if (cache) cache->x = x;
    if (taps == 1 && stride == 1) return x;
    const auto get_length = [&](Index clip) { return ceil_div(x.clips[clip].size(), stride); };
    auto y =
        context.zeros<T>({Clips(context.arena, x.clips.count(), get_length), x.joints, x.channels * taps});
    for_each_element_pair(x, y, context, [](T from, T& to) { to = from; });
    return y;
  }

  /// A frame's gradient is the sum over the windows that contain it.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Unfold& /*grad*/) const {
    if (taps == 1 && stride == 1) return dy;
    auto dx = context.zeros<T>(cache.x);
    for_each_element_pair(dx, dy, context, [](T& to, T from) { to += from; });
    return dx;
  }

  void visit(this auto& /*self*/, auto&& /*f*/) {}

 private:
  /// Calls `body(x_element, y_element)` for each element of `y` and the element of `x` that it copies.
  void for_each_element_pair(const Activation<T>& x, const Activation<T>& y, Context& context,
                             const auto& body) const {
    parallel_for(context.threads, x.clips.count(), 4 * y.size() / x.clips.count(), [&](Index clip) {
      const Range in = x.clips[clip], out = y.clips[clip];
      const Index frame_size = x.joints * x.channels, output_stride = taps;
      for (Index t = 0; t < out.size(); ++t) {
        for (Index k = 0; k < taps; ++k) {
          const Index source = t * stride + (k - taps / 2) * dilation;
          if (source < 0 || source >= in.size()) continue;
          T *frame = x.frame(in.begin + source), *unfolded = y.frame(out.begin + t) + k;
          for (Index i = 0; i < frame_size; ++i) body(frame[i], unfolded[i * output_stride]);
        }
      }
    });
  }
};

}  // namespace kinegraph
