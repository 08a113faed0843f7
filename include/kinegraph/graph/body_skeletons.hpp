#pragma once

// The whole-body skeletons of common trackers. Each is a list of joint names; its bones follow from the
// names.

#include <algorithm>
#include <ranges>
#include <string_view>

#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph {
namespace detail {

KINEGRAPH_COLD inline std::vector<std::string> split_names(std::string_view names) {
  std::vector<std::string> result;
  for (const auto name : std::views::split(names, ' ')) result.emplace_back(name.begin(), name.end());
  return result;
}

/// Returns the index of `name`, or -1.
inline Index find_name(const std::vector<std::string>& names, std::string_view name) {
  const auto match = std::ranges::find(names, name);
  return match == names.end() ? -1 : match - names.begin();
}

/// The parent of the joint `part` on `side` ("left_", "right_" or ""), or -1 for the root.
KINEGRAPH_COLD inline Index find_parent_joint(const std::vector<std::string>& names, const std::string& side,
                                              std::string_view part) {
  // A joint, then its possible parents: the first that the skeleton has is chosen.
  static constexpr std::array kParents{"spine pelvis",
                                       "neck spine pelvis",
                                       "upper_neck neck",
                                       "nose neck",
                                       "head nose upper_neck neck",
                                       "eye_inner nose",
                                       "eye eye_inner nose",
                                       "eye_outer eye",
                                       "ear eye_outer eye",
                                       "mouth nose",
                                       "shoulder neck nose",
                                       "elbow shoulder",
                                       "wrist elbow",
                                       "hand wrist",
                                       "hand_tip hand",
                                       "thumb hand wrist",
                                       "index wrist",
                                       "pinky wrist",
                                       "hip pelvis spine shoulder",
                                       "knee hip",
                                       "ankle knee",
                                       "foot ankle",
                                       "heel ankle",
                                       "foot_index ankle",
                                       "big_toe ankle",
                                       "small_toe big_toe"};
  for (const char* rule : kParents) {
    const auto joints = split_names(rule);
    if (joints[0] != part) continue;
    for (const std::string& parent : joints | std::views::drop(1)) {
      if (const Index index = std::max(find_name(names, side + parent), find_name(names, parent)); index >= 0)
        return index;
    }
  }
  return -1;
}

KINEGRAPH_COLD inline Skeleton make_body_skeleton(const char* name, const std::string& joint_names,
                                                  Index dimensions = 2) {
  const auto names = split_names(joint_names);
  Skeleton skeleton{.name = name, .graph = {std::ssize(names), {}}, .names = names, .dimensions = dimensions};
  for (Index joint = 0; joint < skeleton.joints(); ++joint) {
    const std::string& joint_name = names[joint];
    const std::string side = joint_name.starts_with("left_")    ? "left_"
                             : joint_name.starts_with("right_") ? "right_"
                                                                : "";
    const std::string part = joint_name.substr(side.size());
    if (const Index parent = find_parent_joint(names, side, part); parent >= 0)
      skeleton.graph.edges.push_back({parent, joint});
    if (side == "left_") skeleton.mirror_pairs.push_back({joint, find_name(names, "right_" + part)});
  }
  const Index neck = find_name(names, "neck");
  skeleton.torso = {neck >= 0 ? neck : find_name(names, "nose"), find_name(names, "left_shoulder"),
                    find_name(names, "right_shoulder")};
  return skeleton;
}

KINEGRAPH_COLD inline std::vector<Skeleton> make_body_skeletons() {
  const std::string coco =
      "nose left_eye right_eye left_ear right_ear left_shoulder right_shoulder left_elbow right_elbow "
      "left_wrist right_wrist left_hip right_hip left_knee right_knee left_ankle right_ankle";
  const std::string left_arm = " left_shoulder left_elbow left_wrist",
                    left_leg = " left_hip left_knee left_ankle",
                    right_arm = " right_shoulder right_elbow right_wrist",
                    right_leg = " right_hip right_knee right_ankle",
                    eyes_and_ears = " right_eye left_eye right_ear left_ear";
  const std::string kinect_limbs = left_arm + " left_hand" + right_arm + " right_hand" + left_leg +
                                   " left_foot" + right_leg + " right_foot";
  return {
      make_body_skeleton(
          "mediapipe33",
          "nose left_eye_inner left_eye left_eye_outer right_eye_inner right_eye right_eye_outer left_ear "
          "right_ear left_mouth right_mouth left_shoulder right_shoulder left_elbow right_elbow left_wrist "
          "right_wrist left_pinky right_pinky left_index right_index left_thumb right_thumb left_hip "
          "right_hip "
          "left_knee right_knee left_ankle right_ankle left_heel right_heel left_foot_index "
          "right_foot_index"),
      make_body_skeleton("halpe26", coco + " head neck pelvis left_big_toe right_big_toe left_small_toe "
                                           "right_small_toe left_heel right_heel"),
      make_body_skeleton("body25", "nose neck" + right_arm + left_arm + " pelvis" + right_leg + left_leg +
                                       eyes_and_ears +
                                       " left_big_toe left_small_toe left_heel right_big_toe right_small_toe "
                                       "right_heel"),
      make_body_skeleton("coco18", "nose neck" + right_arm + left_arm + right_leg + left_leg + eyes_and_ears),
      make_body_skeleton("coco17", coco),
      make_body_skeleton("h36m17",
                         "pelvis" + right_leg + left_leg + " spine neck nose head" + left_arm + right_arm),
      make_body_skeleton("mpi15", "head neck" + right_arm + left_arm + right_leg + left_leg + " spine"),
      make_body_skeleton("kinect25",
                         "pelvis spine upper_neck head" + kinect_limbs +
                             " neck left_hand_tip left_thumb right_hand_tip right_thumb",
                         3),
      make_body_skeleton("kinect20", "pelvis spine neck head" + kinect_limbs, 3)};
}

}  // namespace detail

/// Those in two dimensions come first, the largest first.
inline const std::vector<Skeleton>& list_body_skeletons() {
  static const auto skeletons = detail::make_body_skeletons();
  return skeletons;
}

/// Returns the whole-body skeleton of that name, or null.
inline const Skeleton* find_body_skeleton(std::string_view name) {
  const auto match = std::ranges::find(list_body_skeletons(), name, &Skeleton::name);
  return match == list_body_skeletons().end() ? nullptr : &*match;
}

}  // namespace kinegraph
