#pragma once

// Chooses which of a table's points are read, and maps them to slots or to the joints of a skeleton.

#include <ranges>

#include "kinegraph/keypoints/clip_format.hpp"
#include "kinegraph/keypoints/formats/column_names.hpp"

namespace kinegraph::formats::detail {

using PointNames = std::vector<ParsedColumnName>;

struct PointSelection {
  std::vector<Index> points;       ///< indices of the names, in output order
  std::optional<Layout> layout{};  ///< unset if the points are only numbered
};

/// Rejects an unrecognised part with at least `kHandJoints` numbered points, which would be silently dropped.
inline void require_known_parts(const PointNames& names, const std::vector<Index>& slots) {
  std::map<std::string, Index> counts;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ParsedColumnName& name = names[i];
    if (slots[i] != slot::kNone || name.part == Part::other || name.numbers.empty() ||
        (name.part == Part::body && name.joint.empty()))
      continue;
    require(++counts[name.joint] < kHandJoints,
            "unrecognised part in point names such as \"{}\", expected pose, face, left_hand or right_hand",
            trim_whitespace(name.key));
  }
}

/// Returns the points that have a number and no joint name, sorted by part, side and number. Only those of
/// `part` are listed if it is given, and never the face's.
inline std::vector<Index> list_numbered_points(const PointNames& names, std::optional<Part> part = {}) {
  std::map<std::tuple<Part, int, std::vector<Index>>, Index> numbered;
  for (Index i = 0; i < std::ssize(names); ++i) {
    const ParsedColumnName& name = names[i];
    if (name.joint.empty() && !name.numbers.empty() && name.part != Part::other &&
        name.part == part.value_or(name.part))
      numbered[{name.part, name.side, name.numbers}] = i;
  }
  return numbered | std::views::values | std::ranges::to<std::vector>();
}

/// Returns one spelling for "left_shoulder", "LShoulder", "ShoulderLeft" and "pose.shoulder_l".
inline std::string canonicalize_joint_name(std::string_view name) {
  std::string side, rest;
  for (const std::string& token : tokenize_name(name)) {
    if (token == "left" || token == "right" || token == "l" || token == "r") {
      side += token[0];
    } else if (token != "pose" && token != "body" && !is_filler_token(token)) {
      rest += token;
    }
  }
  for (const std::string_view word : {"left", "right"}) {  // a name in one letter case is a single token
    if (!rest.starts_with(word) && !rest.ends_with(word)) continue;
    rest.erase(rest.starts_with(word) ? 0 : rest.size() - word.size(), word.size());
    side += word[0];
  }
  return side + rest;
}

/// Returns the point of each named joint, or -1. An exact name has precedence over an equivalent one.
inline std::vector<Index> match_joint_names(const PointNames& names, const std::vector<std::string>& joints,
                                            const ClipFormat& format) {
  constexpr Index kAmbiguous = -2;
  std::map<std::string, Index> exact, equivalent;
  for (Index i = 0; i < std::ssize(names); ++i) {
    exact.emplace(names[i].key, i);
    const auto [entry, inserted] = equivalent.emplace(canonicalize_joint_name(names[i].key), i);
    if (!inserted) entry->second = kAmbiguous;
  }
  const Skeleton* numbering = find_body_skeleton(format.layout.empty() ? "mediapipe33" : format.layout);
  const auto body = list_numbered_points(names, Part::body);
  if (numbering != nullptr && std::ssize(body) == numbering->joints()) {
    for (std::size_t j = 0; j < body.size(); ++j)
      equivalent.emplace(canonicalize_joint_name(numbering->names[j]), body[j]);
  }
  // Kinect 2's "Neck" is above the joint between the shoulders, which is the neck of other trackers.
  if (equivalent.contains("spineshoulder") && std::ranges::contains(joints, "upper_neck") &&
      equivalent.contains("neck")) {
    exact["upper neck "] = equivalent["neck"];
    exact["neck "] = equivalent["spineshoulder"];
  }
  static constexpr std::array<std::array<const char*, 2>, 8> kSynonyms{{{"midhip", "pelvis"},
                                                                        {"hipcenter", "pelvis"},
                                                                        {"spinebase", "pelvis"},
                                                                        {"hip", "pelvis"},
                                                                        {"spinemid", "spine"},
                                                                        {"spineshoulder", "neck"},
                                                                        {"shouldercenter", "neck"},
                                                                        {"thorax", "neck"}}};
  for (const auto& [synonym, joint] : kSynonyms) {
    if (equivalent.contains(synonym)) equivalent.emplace(joint, equivalent[synonym]);
  }
  std::vector<Index> points;
  for (const std::string& joint : joints) {
    const std::string key = ParsedColumnName("x " + joint).key;
    const auto match = equivalent.find(canonicalize_joint_name(key));
    points.push_back(exact.contains(key) ? exact[key] : match != equivalent.end() ? match->second : -1);
    require(points.back() != kAmbiguous, "several pairs of x and y columns match the joint {}", joint);
  }
  return points;
}

/// Matches joints by name or else by number, and fails if one is absent.
inline PointSelection select_skeleton_points(const PointNames& names, const Skeleton& skeleton,
                                             const ClipFormat& format) {
  Layout layout{.name = "named", .slots = std::vector<Index>(skeleton.joints())};
  std::ranges::iota(layout.slots, 0);
  const auto named = match_joint_names(names, skeleton.names, format);
  const auto absent = std::ranges::find(named, -1);
  if (!named.empty() && absent == named.end()) return {named, layout};

  const auto body = list_numbered_points(names, Part::body), numbered = list_numbered_points(names);
  if (std::ssize(body) == skeleton.joints()) {
    require(
        !format.layout.empty() || (skeleton.name != "body25" && skeleton.name != "kinect25"),
        "25 numbered body points are MediaPipe's by default; if they are those of {0}, state --layout {0}",
        skeleton.name);
    return {body, layout};
  }
  if (numbered.empty() && !named.empty())
    fail("no x and y columns for the joint {}", skeleton.names[absent - named.begin()]);
  require(!numbered.empty(), "no numbered points, expected {} for {}", skeleton.joints(), skeleton.name);
  return {numbered};  // an array, whose size the decoder checks
}

/// Returns the points that have a slot, the body's first; or the numbered points if none has a slot.
inline PointSelection select_points(const PointNames& names, const ClipFormat& format) {
  if (format.own) return select_skeleton_points(names, *format.own, format);
  const auto body_layout = std::ranges::find_if(get_layouts(), [&](const Layout& layout) {
    return layout.name == format.layout && layout.body.size() == layout.points();
  });
  const auto slots = assign_slots(names, body_layout == get_layouts().end() ? nullptr : &*body_layout);

  std::map<std::pair<bool, Index>, Index> points;  // by whether the slot is a hand's, then by slot
  for (Index i = 0; i < std::ssize(names); ++i) {
    if (slots[i] == slot::kNone) continue;
    Index& point =
        points.try_emplace({slots[i] >= slot::kHands && slots[i] < slot::kWrists, slots[i]}, i).first->second;
    require(point == i || names[point].joint != names[i].joint || names[point].numbers == names[i].numbers,
            "the points {:?} and {:?} are the same joint; give each person a row of its own",
            trim_whitespace(names[point].key), trim_whitespace(names[i].key));
    point = i;
  }
  if (points.empty()) {
    const auto numbered = list_numbered_points(names);
    require(!numbered.empty(),
            "no joints in the column names, expected names such as pose_11_x, left_hand_0_x or nose_x");
    return {numbered};
  }
  require_known_parts(names, slots);
  PointSelection selection;
  Layout layout{.name = "named", .slots = {}};
  for (const auto& [key, point] : points) {
    selection.points.push_back(point);
    layout.slots.push_back(key.second);
    layout.body.end += key.first ? 0 : 1;
  }
  selection.layout = std::move(layout);
  return selection;
}

}  // namespace kinegraph::formats::detail
