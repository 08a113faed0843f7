#pragma once

#include <numeric>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/graph/skeleton.hpp"
#include "kinegraph/preprocess/mirror.hpp"

namespace kinegraph {

/// A signer who faces the camera has the left shoulder at the greater x. If not, x was flipped after
/// tracking, or the sides are misnamed. Flipping x restores the original clip, or its mirror image.
inline void correct_horizontal_flip(JointArray& joints, const Skeleton& skeleton, Point centre) {
  if (skeleton.torso.empty()) return;
  float shoulder_dx = 0;
  for (Index t = 0; t < get_frame_count(joints); ++t)
    shoulder_dx += (joints(t, skeleton.torso[1]) - joints(t, skeleton.torso[2])).x;
  if (shoulder_dx < 0) mirror_joints(joints, Skeleton{}, centre);
}

enum class Hand { left, right, unclear };

/// The dominant hand of a normalised clip: the one that is higher on average, by a margin.
inline Hand find_dominant_hand(const JointArray& joints, const Skeleton& skeleton) {
  constexpr float kMinHeightDifference = 0.1F;  // in shoulder widths
  if (skeleton.wrists.size() != 2 || skeleton.mirror_pairs.empty()) return Hand::unclear;
  float height_difference = 0;
  for (Index t = 0; t < get_frame_count(joints); ++t)
    height_difference += (joints(t, skeleton.wrists[0]) - joints(t, skeleton.wrists[1])).y;
  height_difference /= static_cast<float>(get_frame_count(joints));
  return height_difference > kMinHeightDifference    ? Hand::right
         : height_difference < -kMinHeightDifference ? Hand::left
                                                     : Hand::unclear;
}

}  // namespace kinegraph
