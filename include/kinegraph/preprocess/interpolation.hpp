#pragma once

#include <vector>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph {
namespace detail {

/// Interpolates the gaps in `track` linearly, and extends its first and last valid values to the ends.
/// A track with no valid value becomes zero.
inline void interpolate_gaps(std::vector<Point>& track) {
  const Index frame_count = std::ssize(track);
  Index last_valid = -1;
  for (Index t = 0; t < frame_count; ++t) {
    if (is_missing(track[t])) continue;
    for (Index gap = last_valid + 1; gap < t; ++gap) {
      const float weight = static_cast<float>(gap - last_valid) / static_cast<float>(t - last_valid);
      track[gap] = last_valid < 0 ? track[t] : track[last_valid] + (track[t] - track[last_valid]) * weight;
    }
    last_valid = t;
  }
  std::fill(track.begin() + last_valid + 1, track.end(), last_valid < 0 ? Point{} : track[last_valid]);
}

}  // namespace detail

/// Fills each missing joint by interpolating the bone from its parent, so a missing hand keeps its shape and
/// follows its wrist. A joint that is never detected is set to its parent, and such a root to the origin.
inline void fill_missing(JointArray& joints, const Skeleton& skeleton) {
  const auto parents = skeleton.find_parents();
  std::vector<Point> bones(get_frame_count(joints));
  for (const Index joint : skeleton.sort_topologically()) {
    const Index parent = parents[joint];
    const auto get_origin = [&](Index t) { return parent == joint ? Point{} : joints(t, parent); };
    for (Index t = 0; t < get_frame_count(joints); ++t) bones[t] = joints(t, joint) - get_origin(t);
    detail::interpolate_gaps(bones);
    for (Index t = 0; t < get_frame_count(joints); ++t) {
      if (is_missing(joints(t, joint))) joints(t, joint) = get_origin(t) + bones[t];
    }
  }
}

}  // namespace kinegraph
