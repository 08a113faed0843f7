#pragma once

#include <algorithm>
#include <vector>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph {
namespace detail {

/// Ignores NaNs. Returns NaN if no other value remains.
inline float compute_median(std::vector<float> values) {
  std::erase_if(values, [](float value) { return std::isnan(value); });
  if (values.empty()) return kNaN;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

inline Point compute_median_position(const JointArray& joints, const std::vector<Index>& joint_indices) {
  std::vector<float> xs, ys, zs;
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    for (const Index joint : joint_indices) {
      xs.push_back(joints(t, joint).x);
      ys.push_back(joints(t, joint).y);
      zs.push_back(joints(t, joint).z);
    }
  }
  return {compute_median(std::move(xs)), compute_median(std::move(ys)), compute_median(std::move(zs))};
}

inline float compute_median_length(const JointArray& joints, const std::vector<Edge>& edges) {
  std::vector<float> lengths;
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    for (const auto [from, to] : edges) lengths.push_back(length(joints(t, to) - joints(t, from)));
  }
  return compute_median(std::move(lengths));
}

}  // namespace detail

/// The approximate ratio of shoulder width to projected hand bone length.
inline constexpr float kBonesPerShoulderWidth = 12;

/// The width of the shoulders, as a median over the clip. Without a torso, it is estimated from the median
/// bone length.
inline float estimate_body_scale(const JointArray& joints, const Skeleton& skeleton) {
  float scale = skeleton.torso.empty()
                    ? 0
                    : detail::compute_median_length(joints, {{skeleton.torso[1], skeleton.torso[2]}});
  if (!std::isnormal(scale))
    scale = kBonesPerShoulderWidth * detail::compute_median_length(joints, skeleton.graph.edges);
  return std::isnormal(scale) ? scale : 1;
}

/// Section 3.8 of the SLR-Net paper: moves the neck to the origin and makes the shoulders one unit wide.
/// Both are medians over the clip, so a shrug or a lean is preserved and an outlier frame has no effect.
/// Without a torso, the median point replaces the neck.
inline void normalise(JointArray& joints, const Skeleton& skeleton) {
  Point centre =
      skeleton.torso.empty() ? kMissing : detail::compute_median_position(joints, {skeleton.torso[0]});
  if (is_missing(centre)) {
    std::vector<Index> all_joints(skeleton.joints());
    std::ranges::iota(all_joints, 0);
    centre = detail::compute_median_position(joints, all_joints);
  }
  const float scale = estimate_body_scale(joints, skeleton);
  for (Point& point : as_span(joints)) point = (point - centre) / scale;
}

}  // namespace kinegraph
