#pragma once

// A clip's bones, summarised so that clips of different signs can be compared. The summary does not depend on
// position, size or handedness, but it does on the axes, the aspect ratio and the order of the joints.

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph {

/// A bone and its mirror image, averaged over a clip.
struct MeanBone {
  Point extent{};  ///< the mean of the absolute values
  Point vector{};
  bool is_in_hand = false;
};

/// The log of a bone's length, and the width and signed height of its direction. NaN if it is never detected.
using BoneFeatures = std::array<float, 3>;

inline BoneFeatures compute_bone_features(const MeanBone& bone) {
  const float bone_length = length(bone.extent);
  if (!(bone_length > 0)) return {kNaN, kNaN, kNaN};
  return {std::log(bone_length), bone.extent.x / bone_length, bone.vector.y / bone_length};
}

/// Averages each bone over a few of the frames in which anything is detected. With `crosses_arms`, each
/// forearm leads to the other hand, and the hands' own bones are left out.
inline std::vector<MeanBone> compute_mean_bones(const JointArray& joints, const Skeleton& skeleton,
                                                bool crosses_arms = false) {
  constexpr Index kSampleCount = 12;
  std::vector<Index> frames;
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    if (!std::ranges::all_of(joints.get_frame(t), is_missing)) frames.push_back(t);
  }
  const Index sample_count = std::min(kSampleCount, std::ssize(frames));
  // A bone is identified by the joint at its end, or by the left one of a pair.
  std::vector<Index> identifiers(skeleton.joints()), indices(skeleton.joints(), -1);
  std::ranges::iota(identifiers, 0);
  for (const auto [left, right] : skeleton.mirror_pairs) identifiers[right] = left;
  const auto roots = skeleton.find_part_roots();
  std::vector<MeanBone> bones;
  std::vector<float> counts;
  for (const auto [from, to] : skeleton.graph.edges) {
    Index& index = indices[identifiers[to]];
    if (index < 0) {
      index = std::ssize(bones);
      bones.push_back({.is_in_hand = skeleton.is_wrist(roots[from])});
      counts.push_back(0);
    }
    const bool is_crossed = crosses_arms && skeleton.wrists.size() == 2 && skeleton.is_wrist(to);
    const Index end = is_crossed ? skeleton.wrists[0] + skeleton.wrists[1] - to : to;
    const bool is_needed = !crosses_arms || !bones[index].is_in_hand;
    for (Index sample = 0; sample < sample_count && is_needed; ++sample) {
      const Index t = frames[sample * std::ssize(frames) / sample_count];
      const Point bone = joints(t, end) - joints(t, from);
      if (is_missing(bone)) continue;
      bones[index].extent += {std::abs(bone.x), std::abs(bone.y), std::abs(bone.z)};
      bones[index].vector += bone;
      ++counts[index];
    }
  }
  for (std::size_t i = 0; i < bones.size(); ++i)
    bones[i] = {bones[i].extent / counts[i], bones[i].vector / counts[i], bones[i].is_in_hand};
  return bones;
}

}  // namespace kinegraph
