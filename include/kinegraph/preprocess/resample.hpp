#pragma once

// Selection and interpolation of frames.

#include <algorithm>
#include <cmath>
#include <functional>

#include "kinegraph/data/joints.hpp"

namespace kinegraph {

/// Interpolates `frame_count` frames linearly. `warp` maps a position in the result to a position in the
/// input, both from 0 (the first frame) to 1 (the last).
template <class T, class Warp = std::identity>
FrameArray<T> resample(const FrameArray<T>& input, Index frame_count, const Warp& warp = {}) {
  FrameArray<T> result(frame_count, input.width());
  const Index last = get_frame_count(input) - 1;
  for (Index t = 0; t < frame_count; ++t) {
    const double position =
        frame_count == 1 ? 0.5 : static_cast<double>(t) / static_cast<double>(frame_count - 1);
    const double time = std::clamp<double>(warp(position), 0, 1) * static_cast<double>(last);
    const auto lower_index = static_cast<Index>(time);
    const auto weight = static_cast<float>(time - static_cast<double>(lower_index));
    const T *a = &input(lower_index, 0), *b = &input(std::min(lower_index + 1, last), 0);
    T* out = &result(t, 0);
    for (Index j = 0; j < input.width(); ++j) out[j] = a[j] + (b[j] - a[j]) * weight;
  }
  return result;
}

template <class Warp = std::identity>
Sample resample(const Sample& sample, Index frame_count, const Warp& warp = {}) {
  return transform_views(sample, [&](const auto& view) { return resample(view, frame_count, warp); });
}

/// Copies the frames whose indices are `get_source(0)` to `get_source(frame_count - 1)`.
template <class T>
FrameArray<T> copy_frames(const FrameArray<T>& input, Index frame_count, const auto& get_source) {
  FrameArray<T> result(frame_count, input.width());
  for (Index t = 0; t < frame_count; ++t) std::ranges::copy(input.get_frame(get_source(t)), &result(t, 0));
  return result;
}

inline Sample slice_frames(const Sample& sample, Range frames) {
  const auto get_source = [&](Index t) { return frames.begin + t; };
  return transform_views(
      sample, [&](const auto& view) { return copy_frames(view, frames.size(), get_source); }, sample.fps);
}

/// Keeps every n-th frame, for the n that comes nearest to `fps`. It blends no frames, as resampling would,
/// so it is safe before the hands are tracked.
inline Sample decimate(Sample sample, double fps) {
  const Index stride = std::lround(sample.fps / fps);
  if (stride < 2) return sample;
  const auto get_source = [&](Index t) { return t * stride; };
  return transform_views(
      sample,
      [&](const auto& view) {
        return copy_frames(view, ceil_div(get_frame_count(view), stride), get_source);
      },
      sample.fps / static_cast<double>(stride));
}

inline Sample gather_frames(const Sample& sample, const std::vector<Index>& frames) {
  const auto get_source = [&](Index t) { return frames[t]; };
  return transform_views(sample,
                         [&](const auto& view) { return copy_frames(view, std::ssize(frames), get_source); });
}

}  // namespace kinegraph
