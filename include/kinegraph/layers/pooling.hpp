#pragma once

#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// The mean of each clip over its frames and joints: [clips, frames, joints, C] to [clips, 1, 1, C].
template <class T>
struct GlobalPool {
  using Scalar = T;

  struct Cache {
    Shape x;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    if (cache) cache->x = x;
    // Reduce each frame first, so that a single clip is parallelised too.
    const auto frames = kernels::sum_over_joints(context, x, [&](Row row, auto c) { return x(row, c); });
    return divide_by_rows(kernels::sum_over_each_clip(context, frames), x, context);
  }

  /// Each row of a clip receives the clip's gradient divided by its row count.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, GlobalPool& /*grad*/) const {
    const auto d_frames = compute_frame_gradient(std::move(dy), context, cache);
    auto dx = context.make<T>(cache.x);
    kernels::for_each_value(context, dx, [&](Row row, auto c) { dx(row, c) = d_frames(row.frame, c); });
    return dx;
  }

  /// dx is the same for all joints of a frame. This is dx for one joint: [clips, frames, 1, C].
  static Activation<T> compute_frame_gradient(Activation<T> dy, Context& context, const Cache& cache) {
    return repeat_over_frames(divide_by_rows(std::move(dy), cache.x, context), cache.x.clips, context);
  }

  /// [clips, 1, 1, C] to [clips, frames, 1, C]
  static Activation<T> repeat_over_frames(const Activation<T>& x, const Clips& clips, Context& context) {
    auto y = context.make<T>({clips, 1, x.channels});
    for (Index clip = 0; clip < clips.count(); ++clip) {
      for (Index t = clips[clip].begin; t < clips[clip].end; ++t)
        std::copy_n(x.frame(clip), x.channels, y.frame(t));
    }
    return y;
  }

  void visit(this auto& /*self*/, auto&& /*f*/) {}

 private:
  static Activation<T> divide_by_rows(Activation<T> x, const Shape& input_shape, Context& context) {
    auto y = context.reuse(x);
    for (Index clip = 0; clip < input_shape.clips.count(); ++clip) {
      const T inverse_row_count = 1 / static_cast<T>(input_shape.clips[clip].size() * input_shape.joints);
      for (Index c = 0; c < x.channels; ++c) y(clip, c) = x(clip, c) * inverse_row_count;
    }
    return y;
  }
};

/// The mean over a sliding temporal window, with zero padding.
/// A window of one frame with a stride keeps every stride-th frame.
template <class T>
struct WindowPool {
  using Scalar = T;

  Index window = 1, stride = 1, padding = 0;

  struct Cache {
    Shape x;
  };

  /// A clip shorter than the window is padded to it.
  Index get_output_frame_count(Index frames) const {
    return std::max<Index>(frames + 2 * padding - window, 0) / stride + 1;
  }

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    if (cache) cache->x = x;
    if (is_identity()) return x;
    const auto get_length = [&](Index clip) { return get_output_frame_count(x.clips[clip].size()); };
    const Clips clips(context.arena, x.clips.count(), get_length);
    // Output t reads inputs [t stride - padding, t stride - padding + window).
    return sum_windows(x, clips, context,
                       [&](Index t) { return Range{t * stride - padding, t * stride - padding + window}; });
  }

  /// The gradient of input t sums dy / window over the windows that contain it.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, WindowPool& /*grad*/) const {
    if (is_identity()) return dy;
    return sum_windows(dy, cache.x.clips, context, [&](Index t) {
      return Range{ceil_div(std::max<Index>(t + padding - window + 1, 0), stride),
                   (t + padding) / stride + 1};
    });
  }

  void visit(this auto& /*self*/, auto&& /*f*/) {}

 private:
  bool is_identity() const { return window == 1 && stride == 1 && padding == 0; }

  /// Frame t of each output clip is the sum of the frames `get_source_range(t)` of `x`, divided by `window`.
  Activation<T> sum_windows(const Activation<T>& x, const Clips& clips, Context& context,
                            const auto& get_source_range) const {
    auto y = context.make<T>(x.with_clips(clips));
    const auto source_ranges = context.arena.allocate<Range>(clips.frames());
    for (Index clip = 0; clip < clips.count(); ++clip) {
      const Range input_frames = x.clips[clip];
      for (Index t = 0; t < clips[clip].size(); ++t) {
        const Range source_range = get_source_range(t);
        source_ranges[clips[clip].begin + t] = {
            input_frames.begin + std::clamp<Index>(source_range.begin, 0, input_frames.size()),
            input_frames.begin + std::clamp<Index>(source_range.end, 0, input_frames.size())};
      }
    }
    kernels::sum_frame_ranges(context, x, source_ranges.data(), 1 / static_cast<T>(window), y);
    return y;
  }
};

}  // namespace kinegraph
