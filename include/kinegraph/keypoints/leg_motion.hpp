#pragma once

// Whether a data set is about the legs. A signer's are hidden or still, and would only add noise.

#include <span>

#include "kinegraph/graph/body_skeletons.hpp"
#include "kinegraph/keypoints/recording.hpp"
#include "kinegraph/preprocess/normalise.hpp"

namespace kinegraph {

/// Whether a thigh is often far from its usual direction and length. `clips` have the skeleton `body`.
inline bool has_moving_legs(std::span<const Recording> clips, const Skeleton& body) {
  constexpr Index kFramesPerClip = 8;
  constexpr float kMinKneeConfidence = 0.5F, kMinDeviation = 0.3F;  // the latter in torso lengths
  for (const std::string side : {"left_", "right_"}) {
    const Index shoulder = detail::find_name(body.names, side + "shoulder"),
                hip = detail::find_name(body.names, side + "hip"),
                knee = detail::find_name(body.names, side + "knee");
    JointArray thighs = make_missing_joints(std::ssize(clips) * kFramesPerClip, 1);
    for (Index i = 0; i < get_frame_count(thighs); ++i) {
      const Recording& clip = clips[i / kFramesPerClip];
      const Keypoint* joints = clip.frame(i % kFramesPerClip * clip.frames() / kFramesPerClip);
      if (joints[knee].confidence >= kMinKneeConfidence)
        thighs(i, 0) =
            (joints[knee].point - joints[hip].point) / length(joints[hip].point - joints[shoulder].point);
    }
    const Point usual = detail::compute_median_position(thighs, {0});
    const auto is_far = [&](Point thigh) { return length(thigh - usual) > kMinDeviation; };
    if (10 * std::ranges::count_if(thighs, is_far) > get_frame_count(thighs)) return true;
  }
  return false;
}

}  // namespace kinegraph
