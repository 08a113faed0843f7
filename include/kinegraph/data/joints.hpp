#pragma once

// Geometry of points, and missing points.

#include <cmath>
#include <cstring>

#include "kinegraph/core/tensor.hpp"
#include "kinegraph/data/sample.hpp"

namespace kinegraph {

inline Point make_polar_point(double radius, double angle) {
  return {static_cast<float>(radius * std::cos(angle)), static_cast<float>(radius * std::sin(angle))};
}

inline bool is_missing(Point point) { return std::isnan(point.x); }
inline float length(Point v) { return std::sqrt(v.x * v.x + v.y * v.y + v.z * v.z); }

inline JointArray make_missing_joints(Index frame_count, Index joint_count) {
  return {frame_count, joint_count, kMissing};
}

/// Groups each frame's RGB values into points of three, padded with zeros.
inline JointArray group_as_points(const RgbArray& rgb) {
  JointArray points(get_frame_count(rgb), ceil_div(rgb.width(), 3));
  for (Index t = 0; t < get_frame_count(rgb); ++t)
    std::memcpy(static_cast<void*>(&points(t, 0)), &rgb(t, 0), rgb.get_frame(t).size_bytes());
  return points;
}

}  // namespace kinegraph
