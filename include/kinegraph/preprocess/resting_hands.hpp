#pragma once

// A lowered arm is not signing. Its hand shape still identifies the signer or the recording day, and a
// network with few examples per sign would overfit to that.

#include <algorithm>
#include <vector>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph {
namespace detail {

/// 1 if y grows downward, as in an image, -1 if upward, and 0 if the skeleton has no head joint.
inline float infer_y_direction(const JointArray& joints, const Skeleton& skeleton) {
  if (skeleton.torso.empty()) return 0;
  float drop = 0;
  for (const auto [neck, head] : skeleton.graph.edges) {
    if (neck != skeleton.torso[0] || std::ranges::count(skeleton.torso, head) > 0) continue;
    for (Index t = 0; t < get_frame_count(joints); ++t) drop += joints(t, neck).y - joints(t, head).y;
    break;
  }
  return drop > 0 ? 1.0F : drop < 0 ? -1.0F : 0.0F;
}

/// From 1 for a raised hand to 0 for a resting one. Returns 1 if the arm joints are missing.
inline float compute_raised_weight(const Point* joints, Index wrist, const std::vector<Index>& parents,
                                   float y_direction) {
  // The wrist's distance below the elbow, in upper-arm lengths, at which the weight starts to fall and
  // reaches 0.
  constexpr float kRaisedDrop = 0.3F, kRestingDrop = 0.6F;
  const Index elbow = parents[wrist], shoulder = parents[elbow];
  const float upper_arm_length = length(joints[elbow] - joints[shoulder]);
  const float drop =
      upper_arm_length > 0 ? y_direction * (joints[wrist] - joints[elbow]).y / upper_arm_length : 0;
  return std::clamp((kRestingDrop - drop) / (kRestingDrop - kRaisedDrop), 0.0F, 1.0F);
}

}  // namespace detail

/// Scales each hand toward its wrist as its arm is lowered. `joints` must have no missing points.
/// Returns the frames from the first in which a hand is raised to the last, or all if there are none.
inline Range hide_resting_hands(JointArray& joints, const Skeleton& skeleton) {
  const float y_direction = detail::infer_y_direction(joints, skeleton);
  const auto parents = skeleton.find_parents(), roots = skeleton.find_part_roots();
  Range active_frames{get_frame_count(joints), 0};
  for (const Index wrist : skeleton.wrists) {
    for (Index t = 0; t < get_frame_count(joints); ++t) {
      Point* frame = &joints(t, 0);
      const float weight = detail::compute_raised_weight(frame, wrist, parents, y_direction);
      if (weight > 0) active_frames = {std::min(active_frames.begin, t), std::max(active_frames.end, t + 1)};
      for (Index j = 0; j < skeleton.joints() && weight < 1; ++j) {
        if (roots[j] == wrist) frame[j] = frame[wrist] + (frame[j] - frame[wrist]) * weight;
      }
    }
  }
  return active_frames.size() > 0 ? active_frames : Range{0, get_frame_count(joints)};
}

}  // namespace kinegraph
