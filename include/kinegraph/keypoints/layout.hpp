#pragma once

// The point orders of the supported pose estimators.

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "kinegraph/graph/body_skeletons.hpp"
#include "kinegraph/keypoints/pose_keypoints.hpp"

namespace kinegraph {

struct Layout {
  std::string name;
  std::vector<Index> slots;                 ///< each point's index in a `PoseKeypoints`
  Range body{};                             ///< the only points that have a visibility in MediaPipe's output
  const Skeleton* body_skeleton = nullptr;  ///< names the points of `body`
  bool is_default_for_count = false;        ///< chosen for this many points if no layout is plausible

  Index points() const { return std::ssize(slots); }
};

namespace detail {

/// The first `count` points of a whole-body skeleton, or all of them.
KINEGRAPH_COLD inline Layout make_body_layout(const char* name, Index count = 0) {
  const Skeleton* skeleton = find_body_skeleton(name);
  count = count > 0 ? count : skeleton->joints();
  Layout layout{name, std::vector(count, slot::kNone), {0, count}, skeleton};
  const auto slot_names = split_names(
      "nose left_eye right_eye left_ear right_ear neck left_shoulder right_shoulder left_elbow right_elbow "
      "left_wrist right_wrist");
  for (Index i = 0; i < std::ssize(slot_names); ++i) {
    if (const Index point = find_name(skeleton->names, slot_names[i]); point >= 0)
      layout.slots[point] = i < slot::kHands ? i : slot::kWrists + i - slot::kHands;
  }
  return layout;
}

/// `count` points mapped to consecutive slots from `first`, or unmapped if `first` is `slot::kNone`.
KINEGRAPH_COLD inline Layout make_slot_range(Index count, Index first = slot::kNone) {
  Layout layout{"", std::vector(count, first)};
  if (first != slot::kNone) std::ranges::iota(layout.slots, first);
  return layout;
}

/// The 20 finger joints of a hand, with each finger from its tip to its base.
KINEGRAPH_COLD inline Layout make_tip_first_fingers(Index side) {
  Layout layout = make_slot_range(kHandJoints - 1, slot::get_hand_index(side, 1));
  for (auto finger : layout.slots | std::views::chunk(4)) std::ranges::reverse(finger);
  return layout;
}

KINEGRAPH_COLD inline Layout concatenate_layouts(const std::string& name, const std::vector<Layout>& parts,
                                                 bool is_default_for_count = false) {
  Layout result{.name = name, .slots = {}, .is_default_for_count = is_default_for_count};
  for (const Layout& part : parts) {
    if (part.body.size() > 0) {
      result.body = {result.points(), result.points() + part.points()};
      result.body_skeleton = part.body_skeleton;
    }
    result.slots.insert(result.slots.end(), part.slots.begin(), part.slots.end());
  }
  return result;
}

/// MediaPipe Holistic's parts are saved in any order. A layout is named after its order.
KINEGRAPH_COLD inline void add_part_orders(std::vector<Layout>& layouts, const std::vector<Layout>& parts) {
  std::vector<std::size_t> order(parts.size());
  std::ranges::iota(order, 0);
  for (bool has_next = true; has_next; has_next = std::ranges::next_permutation(order).found) {
    std::vector<Layout> permuted;
    std::string name;
    for (const std::size_t i : order)
      name += (name.empty() ? "" : "-") + permuted.emplace_back(parts[i]).name;
    layouts.push_back(concatenate_layouts(name == "pose-left-right" ? "mediapipe75" : name, permuted));
  }
}

/// Among layouts of one size, the more common comes first.
KINEGRAPH_COLD inline std::vector<Layout> make_layouts() {
  const auto make_hand = [](const char* name, Index side) {
    return concatenate_layouts(name, {make_slot_range(kHandJoints, slot::get_hand_index(side))});
  };
  const auto make_wrist = [](Index side) { return make_slot_range(1, slot::get_hand_index(side)); };
  const auto make_fingers = [](Index side) { return make_slot_range(20, slot::get_hand_index(side, 1)); };
  const Layout left = make_hand("left", 0), right = make_hand("right", 1);
  const Layout pose = make_body_layout("mediapipe33"), body25 = make_body_layout("body25"),
               coco17 = make_body_layout("coco17"), coco18 = make_body_layout("coco18"),
               halpe26 = make_body_layout("halpe26");
  std::vector<Layout> result{
      concatenate_layouts("slr52", {make_slot_range(slot::kWrists, 0)}, true),
      concatenate_layouts("hands42", {left, right}, true),
      concatenate_layouts("hand21", {right}, true),
      pose,
      body25,
      coco17,
      halpe26,
      concatenate_layouts("mediapipe25", {make_body_layout("mediapipe33", 25)}),
      coco18,
      make_body_layout("mpi15"),
      make_body_layout("h36m17"),
      make_body_layout("kinect20"),
      make_body_layout("kinect25"),
      concatenate_layouts("interhand42", {make_tip_first_fingers(1), make_wrist(1), make_tip_first_fingers(0),
                                          make_wrist(0)}),
      concatenate_layouts("interhand21", {make_tip_first_fingers(1), make_wrist(1)}),
      concatenate_layouts("rhd21", {make_wrist(1), make_tip_first_fingers(1)}),
      concatenate_layouts("openpose67", {body25, left, right}),
      concatenate_layouts("openpose137", {body25, make_slot_range(70), left, right}),
      concatenate_layouts("wholebody133", {coco17, make_slot_range(74), left, right}),
      concatenate_layouts("openpose134", {coco18, make_slot_range(74), left, right}),
      concatenate_layouts("wholebody134", {coco17, make_slot_range(75), left, right}),  // with a neck
      concatenate_layouts(
          "body135", {coco17, make_slot_range(8), make_fingers(0), make_fingers(1), make_slot_range(70)}),
      concatenate_layouts("halpe136", {halpe26, make_slot_range(68), left, right})};
  const Layout named_pose = concatenate_layouts("pose", {pose});
  add_part_orders(result, {named_pose, left, right});
  for (const Index face_points : {468, 478}) {  // 478 with irises
    const Layout face = concatenate_layouts("face", {make_slot_range(face_points)});
    add_part_orders(result, {named_pose, face, left, right});
    add_part_orders(result, {named_pose, face});
  }
  return result;
}

}  // namespace detail

inline const std::vector<Layout>& get_layouts() {
  static const auto result = detail::make_layouts();
  return result;
}

/// Returns the first layout in `names` that has `points` points.
inline const Layout& find_layout(std::initializer_list<const char*> names, Index points) {
  std::vector<std::string> expected;
  for (const char* name : names) {
    const auto layout = std::ranges::find(get_layouts(), std::string_view(name), &Layout::name);
    if (layout->points() == points) return *layout;
    expected.push_back(std::format("{} ({})", layout->points(), name));
  }
  fail("a person has {} points, expected {}", points, join(expected));
}

/// The same points, with slots that index the joints of `skeleton`, which are matched by name.
inline Layout map_to_skeleton(Layout layout, const Skeleton& skeleton) {
  require(layout.body_skeleton != nullptr && !skeleton.names.empty(),
          "the points are in the layout {}, expected the joints of {}", layout.name, skeleton.name);
  std::ranges::fill(layout.slots, slot::kNone);
  for (Index joint = 0; joint < skeleton.joints(); ++joint) {
    const Index point = detail::find_name(layout.body_skeleton->names, skeleton.names[joint]);
    require(point >= 0 && point < layout.body.size(), "the layout {} lacks the joint {} of {}", layout.name,
            skeleton.names[joint], skeleton.name);
    layout.slots[layout.body.begin + point] = joint;
  }
  return layout;
}

}  // namespace kinegraph
