#pragma once

// The common representation of all tracker output: the keypoints of one person that kinegraph uses.

#include <array>
#include <span>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph {

/// A point with a lower confidence counts as missing.
inline constexpr float kMinConfidence = 0.05F;

struct Keypoint {
  static constexpr float kMaxMagnitude = 1e9F;  ///< squares must stay finite

  Point point = kMissing;
  float confidence = 0;  ///< may be above 1

  /// A NaN coordinate, or a confidence that is not positive, gives a missing point.
  static Keypoint make(Point point, float confidence) {
    if (std::isnan(point.x) || std::isnan(point.y) || std::isnan(point.z) || !(confidence > 0)) return {};
    if (!(std::abs(point.x) + std::abs(point.y) + std::abs(point.z) <= kMaxMagnitude)) {
      fail("a point is at ({:g}, {:g}), expected coordinates within {:g}, or NaN", point.x, point.y,
           kMaxMagnitude);
    }
    return {point, std::min(confidence, kMaxMagnitude)};
  }

  /// The point, or `kMissing` if `confidence` is below `kMinConfidence`.
  Point get_valid_point() const { return confidence >= kMinConfidence ? point : kMissing; }
};

/// Indices into a `PoseKeypoints`. They are slr52's joints and then the body's own two wrists. Left comes
/// before right.
namespace slot {
inline constexpr Index kNone = -1, kNose = 0, kEyes = 1, kEars = 3, kNeck = 5, kShoulders = 6, kElbows = 8;
inline constexpr Index kHands = 10, kWrists = kHands + 2 * kHandJoints, kCount = kWrists + 2;

constexpr Index get_hand_index(Index side, Index joint = 0) { return kHands + side * kHandJoints + joint; }
}  // namespace slot

using PoseKeypoints = std::array<Keypoint, slot::kCount>;

/// Fills what slr52 has and a tracker may lack: the neck is the midpoint of the shoulders, and a missing hand
/// takes the body's wrist.
inline void infer_derived_joints(std::span<Keypoint> pose) {
  const Keypoint &left = pose[slot::kShoulders], &right = pose[slot::kShoulders + 1];
  if (is_missing(pose[slot::kNeck].point)) {
    pose[slot::kNeck] =
        Keypoint::make((left.point + right.point) / 2, std::min(left.confidence, right.confidence));
  }
  for (Index side = 0; side < 2; ++side) {
    Keypoint& wrist = pose[slot::get_hand_index(side)];
    if (is_missing(wrist.get_valid_point()) && pose[slot::kWrists + side].confidence > wrist.confidence)
      wrist = pose[slot::kWrists + side];
  }
}

}  // namespace kinegraph
