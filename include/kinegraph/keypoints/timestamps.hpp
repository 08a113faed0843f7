#pragma once

// A source's frame rate, from its timestamps if it has them.

#include <vector>

#include "kinegraph/keypoints/recording.hpp"
#include "kinegraph/preprocess/normalise.hpp"

namespace kinegraph {
namespace detail {

/// The median step of `times`, which has NaN for a frame without a timestamp. NaN unless they increase.
inline double compute_frame_interval(const std::vector<double>& times) {
  std::vector<float> intervals;
  for (Index t = 0, previous = -1; t < std::ssize(times); ++t) {
    if (std::isnan(times[t])) continue;
    if (previous >= 0)
      intervals.push_back(
          static_cast<float>((times[t] - times[previous]) / static_cast<double>(t - previous)));
    if (previous >= 0 && !(intervals.back() >= 0)) return kNaN;
    previous = t;
  }
  return compute_median(std::move(intervals));
}

/// Each frame's index on an even grid, or -1 without a timestamp. `interval` is refined to fit them, because
/// timestamps are rounded: 33 ms stands for a thirtieth of a second.
inline std::vector<Index> assign_grid_indices(const std::vector<double>& times, double& interval) {
  const auto is_known = [](double time) { return !std::isnan(time); };
  const auto first = std::ranges::find_if(times, is_known),
             last = std::ranges::find_last_if(times, is_known).begin();
  const double step_count = (*last - *first) / interval,
               mean_interval = (*last - *first) / static_cast<double>(last - first);
  require(step_count < static_cast<double>(FrameLimit::get_max_frame_count()),
          "the timestamps span {:.0f} frames, expected at most {}", step_count,
          FrameLimit::get_max_frame_count());
  if (std::abs(mean_interval / interval - 1) < 0.1) interval = mean_interval;
  std::vector<Index> indices;
  indices.reserve(times.size());
  for (const double time : times)
    indices.push_back(is_known(time) ? first - times.begin() + std::lround((time - *first) / interval) : -1);
  return indices;
}

}  // namespace detail

/// Sets the frame rate. `times` has a timestamp for each frame, or is empty. If they are unevenly spaced,
/// `recording.grid_indices` is set too.
inline void infer_frame_rate(Recording& recording, double file_fps, const std::vector<double>& times,
                             const ClipFormat& format) {
  Finding<double>& fps = recording.source.fps;
  fps = format.fps > 0 ? Finding{format.fps, kStatedByUser} : Finding{0.0, "the file states none", 0};
  if (format.ignore_file_rate) return;
  if (file_fps > 0 && file_fps < 1e6)
    fps = {std::round(file_fps * 1e4) / 1e4, kStatedByFile};  // 29.97 is inexact as a float
  double interval = detail::compute_frame_interval(times);
  // The unit is the one that gives a camera's rate: seconds, then milli-, micro-, 100 nano- and nanoseconds.
  for (const double units_per_second : {1.0, 1e3, 1e6, 1e7, 1e9}) {
    const double rate = units_per_second / interval;
    const bool is_plausible = rate > (units_per_second == 1 ? 1 : 4.5) && rate < 260;
    if (!is_plausible) continue;
    auto indices = detail::assign_grid_indices(times, interval);
    fps = {std::round(1e3 * units_per_second / interval) / 1e3, "from the timestamps"};
    for (Index t = 0; t < std::ssize(indices) && recording.grid_indices.empty(); ++t) {
      if (indices[t] >= 0 && std::abs(indices[t] - t) > 1) recording.grid_indices = indices;
    }
    return;
  }
}

}  // namespace kinegraph
