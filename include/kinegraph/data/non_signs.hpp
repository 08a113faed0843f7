#pragma once

// Negative examples. A network trained only on signs is overconfident on any input. Training it toward a
// uniform distribution on these also lowers its confidence on other out-of-vocabulary input.

#include "kinegraph/core/random.hpp"
#include "kinegraph/graph/skeleton.hpp"
#include "kinegraph/preprocess/resample.hpp"
#include "kinegraph/preprocess/trimming.hpp"

namespace kinegraph {
namespace detail {

/// Repeats the first or last pose of `sign`, with jitter.
inline Sample make_static_pose(const Sample& sign, Random& random) {
  const double position = random.bernoulli(0.5) ? 0 : 1, jitter = random.uniform(0, 0.01);
  Sample sample = resample(sign, get_frame_count(sign), [&](double) { return position; });
  for (Point& point : sample.joints) {
    point +=
        Point(static_cast<float>(random.symmetric(jitter)), static_cast<float>(random.symmetric(jitter)));
  }
  return sample;
}

/// The movement of one sign with the hand shapes of another.
inline JointArray replace_hand_shapes(JointArray joints, const JointArray& other, const Skeleton& skeleton) {
  const JointArray hands = resample(other, get_frame_count(joints));
  const auto roots = skeleton.find_part_roots();
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    for (Index j = 0; j < skeleton.joints(); ++j) {
      if (skeleton.is_wrist(roots[j]))
        joints(t, j) = joints(t, roots[j]) + (hands(t, j) - hands(t, roots[j]));
    }
  }
  return joints;
}

/// Permutes the joints, with one permutation for the clip or one per frame.
inline JointArray shuffle_joints(JointArray joints, Random& random) {
  const bool is_constant = random.bernoulli(0.5);
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    auto frame = joints.get_frame(t);
    random.fork(is_constant ? 0 : t).shuffle(frame);
  }
  return joints;
}

}  // namespace detail

/// Generates a negative example from preprocessed samples of two different signs.
inline Sample make_non_sign(const Sample& sign, const Sample& other, const Skeleton& skeleton,
                            Random random) {
  // A sign that moves less than this, in shoulder widths, is static: freezing it yields the same sign.
  constexpr float kMinDisplacement = 0.25F;
  // The other kinds change only the joints, so the RGB view would still show the sign.
  if (!sign.rgb.empty()) return detail::make_static_pose(sign, random);
  const auto distances = compute_frame_distances(sign.joints, 0);
  const bool has_motion = *std::ranges::max_element(distances) > kMinDisplacement;
  if (!has_motion || random.bernoulli(0.1)) return detail::shuffle_joints(sign.joints, random);
  if (skeleton.torso.empty() || skeleton.wrists.empty() || random.bernoulli(0.2))
    return detail::make_static_pose(sign, random);
  return detail::replace_hand_shapes(sign.joints, other.joints, skeleton);
}

}  // namespace kinegraph
