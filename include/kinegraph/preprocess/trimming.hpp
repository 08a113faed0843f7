#pragma once

#include <algorithm>
#include <vector>

#include "kinegraph/data/joints.hpp"

namespace kinegraph {

/// The frames from the first in which anything is detected to the last, or all if there are none.
inline Range find_detected_frames(const JointArray& joints) {
  const auto is_empty = [&](Index t) { return std::ranges::all_of(joints.get_frame(t), is_missing); };
  Range frames{0, get_frame_count(joints)};
  while (frames.size() > 0 && is_empty(frames.begin)) ++frames.begin;
  while (frames.size() > 0 && is_empty(frames.end - 1)) --frames.end;
  return frames.size() > 0 ? frames : Range{0, get_frame_count(joints)};
}

/// The mean joint distance of each frame from frame `frame`. `joints` must have no missing points.
inline std::vector<float> compute_frame_distances(const JointArray& joints, Index frame) {
  std::vector<float> distances(get_frame_count(joints));
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    const Point *a = &joints(t, 0), *b = &joints(frame, 0);
    for (Index j = 0; j < get_joint_count(joints); ++j) distances[t] += length(a[j] - b[j]);
    distances[t] /= static_cast<float>(get_joint_count(joints));
  }
  return distances;
}

/// The frames between leaving the first pose and reaching the last. It thresholds the distance from those
/// poses, not the speed, so tracker jitter does not accumulate over long idle periods.
inline Range find_active_frames(const JointArray& joints) {
  const auto count_idle_frames = [](auto first, auto last) {
    constexpr float kThresholdFraction = 0.15F;  // of the maximum distance
    const float threshold = kThresholdFraction * *std::max_element(first, last);
    return std::find_if(first, last, [&](float distance) { return distance >= threshold; }) - first;
  };
  const auto from_start = compute_frame_distances(joints, 0),
             from_end = compute_frame_distances(joints, get_frame_count(joints) - 1);
  const Index begin = count_idle_frames(from_start.begin(), from_start.end());
  const Index end = get_frame_count(joints) - count_idle_frames(from_end.rbegin(), from_end.rend());
  return {std::max<Index>(std::min(begin, end) - 1, 0),
          std::min(std::max(begin, end) + 1, get_frame_count(joints))};
}

}  // namespace kinegraph
