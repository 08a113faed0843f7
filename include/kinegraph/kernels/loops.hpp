#pragma once

// Threaded, vectorised loops over an activation. A layer writes the body as if for one scalar,
//
//   for_each_value(context, x, [&](Row row, auto c) { y(row, c) = x(row, c) * scale[c]; });
//
// and it runs with `c` indexing as many channels as a vector register holds.

#include "kinegraph/core/context.hpp"
#include "kinegraph/kernels/simd.hpp"

namespace kinegraph::kernels {

/// A row of an activation, and the frame that it belongs to.
struct Row {
  Index index, frame;
  KINEGRAPH_INLINE operator Index() const { return index; }
};

/// The channels of one row, N at a time.
template <class T, int N>
struct Channels {
  Index count;

  KINEGRAPH_INLINE void for_each(const auto& body) const { for_each_vector<N>(0, count, body); }

  /// The sum of `term(c)` over the channels.
  KINEGRAPH_INLINE T sum(const auto& term) const {
    SimdVector<T, N> lanes = 0;
    T tail_sum = 0;
    for_each([&](auto c) KINEGRAPH_INLINE_LAMBDA {
      if constexpr (c.count == N) {
        lanes += term(c);
      } else {
        tail_sum += reduce_sum(term(c));
      }
    });
    return reduce_sum(lanes) + tail_sum;
  }

  KINEGRAPH_INLINE T find_max(const T* values) const {
    SimdVector<T, N> lanes = values[0];
    Index i = 0;
    for (; i + N <= count; i += N) lanes = maximum(lanes, at(values, Lanes<N>{i}));
    T result = reduce_max(lanes);
    for (; i < count; ++i) result = std::max(result, values[i]);
    return result;
  }
};

/// Calls `body(i)` for each i in [0, count), on the calling thread.
template <class T>
void for_each_element(Index count, const auto& body) {
  dispatch_isa([=]<class R>(R) { for_each_vector<R::template lanes<T>>(0, count, body); });
}

/// Calls `body(i, channels)` for each i in [0, count), where one call handles about `cost_per_index` values.
template <class T>
void for_each_index(int threads, Index count, Index channels, Index cost_per_index, const auto& body) {
  parallel_ranges(threads, count, cost_per_index, [&](Range range) {
    dispatch_isa([&]<class R>(R) KINEGRAPH_INLINE_LAMBDA {
      for (Index i = range.begin; i < range.end; ++i) body(i, Channels<T, R::template lanes<T>>{channels});
    });
  });
}

KINEGRAPH_INLINE void for_each_row_in_frame(Index frame, Index joints, auto channels, const auto& body) {
  for (Index row = frame * joints; row < (frame + 1) * joints; ++row) body(Row{row, frame}, channels);
}

/// Calls `body(row, channels)` for each row of `x`.
template <class T>
void for_each_row(Context& context, const Activation<T>& x, const auto& body) {
  for_each_index<T>(
      context.threads, x.frames(), x.channels, x.joints * x.channels,
      [&](Index frame, auto channels) { for_each_row_in_frame(frame, x.joints, channels, body); });
}

/// Calls `body(row, c)` for each value of `x`.
template <class T>
void for_each_value(Context& context, const Activation<T>& x, const auto& body) {
  for_each_row(context, x, [&](Row row, auto channels) {
    channels.for_each([&](auto c) KINEGRAPH_INLINE_LAMBDA { body(row, c); });
  });
}

/// The accumulators of a reduction: `sums(k, c) += term`, for the k-th of several sums.
template <class T>
struct Sums {
  T* values;
  Index channels;
  KINEGRAPH_INLINE auto& operator()(Index k, auto c) const { return at(values + k * channels, c); }
};

/// Sums over groups of whole frames. `shape` is the result's: one frame per group and one "joint" per sum.
/// `get_frames(group)` returns the group's frames, and `body(row, channels, sums)` adds one row's terms.
/// One thread reduces a group, in order, so no result depends on the thread count or on other groups.
template <class T>
Activation<T> sum_groups(Context& context, const Activation<T>& x, const Shape& shape, const auto& get_frames,
                         const auto& body) {
  auto result = context.make<T>(shape);
  const Index groups = shape.frames();
  for_each_index<T>(context.threads, groups, x.channels, x.size() / std::max<Index>(groups, 1),
                    [&](Index group, auto channels) {
                      const Sums<T> sums{result.frame(group), shape.channels};
                      std::fill_n(sums.values, shape.joints * shape.channels, T{0});
                      const Range frames = get_frames(group);
                      for (Index frame = frames.begin; frame < frames.end; ++frame) {
                        for_each_row_in_frame(frame, x.joints, channels,
                                              [&](Row row, auto row_channels)
                                                  KINEGRAPH_INLINE_LAMBDA { body(row, row_channels, sums); });
                      }
                    });
  return result;
}

/// For each frame, the sum of `term(row, c)` over its joints: [clips, frames, 1, channels].
template <class T>
Activation<T> sum_over_joints(Context& context, const Activation<T>& x, const auto& term) {
  return sum_groups(
      context, x, Shape{x.clips, 1, x.channels}, [](Index frame) { return Range{frame, frame + 1}; },
      [&](Row row, auto channels, Sums<T> sums) {
        channels.for_each([&](auto c) KINEGRAPH_INLINE_LAMBDA { sums(0, c) += term(row, c); });
      });
}

/// Returns a body for `sum_groups` that sums the rows of `x`.
template <class T>
auto make_row_accumulator(const Activation<T>& x) {
  return [&x](Row row, auto channels, Sums<T> sums) {
    channels.for_each([&](auto c) { sums(0, c) += x(row, c); });
  };
}

/// For each clip, the sum over its frames and joints: [clips, 1, 1, channels].
template <class T>
Activation<T> sum_over_each_clip(Context& context, const Activation<T>& x) {
  const Shape shape{Clips::equal(context.arena, x.clips.count(), 1), 1, x.channels};
  return sum_groups(context, x, shape, [&](Index clip) { return x.clips[clip]; }, make_row_accumulator(x));
}

/// `count` sums over all rows of the batch, as an activation of `count` rows. See `sum_groups` for the body.
/// Small groups are summed first, then groups of those sums, which keeps rounding errors small.
template <class T>
Activation<T> sum_over_batch(Context& context, const Activation<T>& x, Index count, const auto& body) {
  const auto sum_level = [&context](const Activation<T>& level, Index sums, const auto& add_row) {
    constexpr Index kGroupRows = 128;
    const Index frames = level.frames(), step = ceil_div(kGroupRows, level.joints);
    const Shape shape{Clips::equal(context.arena, 1, ceil_div(frames, step)), sums, level.channels};
    const auto get_frames = [=](Index group) {
      return Range{group * step, std::min(frames, (group + 1) * step)};
    };
    return sum_groups(context, level, shape, get_frames, add_row).with_joints(1);
  };
  auto partial = sum_level(x, count, body);
  while (partial.frames() > 1) partial = sum_level(partial, 1, make_row_accumulator(partial));
  return std::move(partial).with_joints(count);
}

/// Frame t of `y` becomes `factor` times the sum of the frames `frame_ranges[t]` of `x`.
template <class T>
void sum_frame_ranges(Context& context, const Activation<T>& x, const Range* frame_ranges, T factor,
                      const Activation<T>& y) {
  const Index width = x.joints * x.channels;
  for_each_index<T>(context.threads, y.frames(), width, 2 * width, [&](Index t, auto values) {
    const T* first = x.frame(frame_ranges[t].begin);
    const Index count = frame_ranges[t].size(), step = width;
    T* out = y.frame(t);
    values.for_each([&](auto i) {
      SimdVector<T, i.count> sum = 0;
      for (Index k = 0; k < count; ++k) sum += at(first + k * step, i);
      at(out, i) = sum * factor;
    });
  });
}

}  // namespace kinegraph::kernels
