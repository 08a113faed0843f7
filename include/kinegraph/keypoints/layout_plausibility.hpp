#pragma once

// Whether points look like a body and hands. The thresholds are loose, because people rotate and normalised
// coordinates distort the aspect ratio.

#include <span>

#include "kinegraph/keypoints/pose_keypoints.hpp"
#include "kinegraph/preprocess/normalise.hpp"

namespace kinegraph {

/// The error of a hand in a layout that has no wrist of the body to compare it with.
inline constexpr float kDetachedHandError = 1;

struct LayoutFit {
  bool is_plausible = false;
  bool is_collapsed = false;  ///< the head and shoulders are one point
  float error =
      0;  ///< ranks layouts: the hands' distance from the body's wrists, and their fingers' disorder
};

namespace detail {

/// The median length of `bones` in all frames, or NaN if none is detected.
inline float compute_median_length(std::span<const PoseKeypoints> frames, std::span<const Edge> bones,
                                   Index offset = 0) {
  std::vector<float> lengths;
  lengths.reserve(frames.size() * bones.size());
  for (const PoseKeypoints& person : frames) {
    for (const auto [a, b] : bones)
      lengths.push_back(length(person[offset + a].point - person[offset + b].point));
  }
  return compute_median(std::move(lengths));
}

/// The ratio of the mean length of `bones` to the mean distance of the points from their centroid. Bones join
/// near points, so another order of the same points has a higher ratio. NaN if too few are detected.
inline float compute_bone_ratio(std::span<const Keypoint> points, std::span<const Edge> bones) {
  Point centre{};
  float point_count = 0, bone_count = 0, radius_sum = 0, bone_sum = 0;
  for (const Keypoint& keypoint : points) {
    if (is_missing(keypoint.point)) continue;
    centre += keypoint.point;
    ++point_count;
  }
  for (const Keypoint& keypoint : points) {
    if (!is_missing(keypoint.point)) radius_sum += length(keypoint.point - centre / point_count);
  }
  for (const auto [a, b] : bones) {
    const float bone_length = length(points[a].point - points[b].point);
    if (std::isnan(bone_length)) continue;
    bone_sum += bone_length;
    ++bone_count;
  }
  return 2 * bone_count > static_cast<float>(bones.size()) ? bone_sum / bone_count * point_count / radius_sum
                                                           : kNaN;
}

/// Each hand joint, with the joint that `get_other` pairs it with.
template <std::size_t Count>
constexpr std::array<Edge, Count> list_hand_pairs(Index (*get_other)(Index joint)) {
  std::array<Edge, Count> pairs{};
  for (Index joint = 1, count = 0; joint < kHandJoints; ++joint) {
    if (get_other(joint) >= 0) pairs[count++] = {get_other(joint), joint};
  }
  return pairs;
}

/// Returns false if the hand on `side` is implausible. If it is detected, appends its error to `errors`, once
/// for each frame that has it, so that a hand that flickers into view decides nothing.
inline bool fit_hand(std::span<const PoseKeypoints> frames, Index side, float body_scale,
                     std::vector<float>& errors) {
  static constexpr auto kFingerBones = list_hand_pairs<15>([](Index j) { return j % 4 == 1 ? -1 : j - 1; });
  static constexpr auto kRadii = list_hand_pairs<20>([](Index) { return Index{0}; });
  // The fingers, and the line of the knuckles.
  static constexpr auto kOutline =
      list_hand_pairs<20>([](Index j) { return j > 1 && j % 4 == 1 ? j - 4 : j - 1; });
  constexpr float kUsualBoneRatio = 0.55F;
  const Index wrist = slot::get_hand_index(side);
  const float bone_length = compute_median_length(frames, kFingerBones, wrist),
              radius = compute_median_length(frames, kRadii, wrist);
  if (!(bone_length > 0)) return true;  // undetected, or collapsed to a marker
  std::vector<float> ratios;
  for (const PoseKeypoints& person : frames)
    ratios.push_back(compute_bone_ratio(std::span(person).subspan(wrist, kHandJoints), kOutline));
  const float wrist_offset = compute_median_length(frames, {{{wrist, slot::kWrists + side}}}),
              other_offset = compute_median_length(frames, {{{wrist, slot::kWrists + 1 - side}}});
  // Where the arms meet, a hand is near both wrists, but still nearer to its own.
  const float side_error = 2 * std::fmax(wrist_offset / (wrist_offset + other_offset) - 0.6F, 0.0F);
  const Index frame_count = std::ranges::count_if(ratios, [](float ratio) { return !std::isnan(ratio); });
  const float error =
      (std::isnan(wrist_offset / body_scale) ? kDetachedHandError : wrist_offset / body_scale) + side_error +
      std::fmax(compute_median(std::move(ratios)) - kUsualBoneRatio, 0.0F);
  errors.insert(errors.end(), std::max<Index>(frame_count, 1), error);
  const bool is_implausible = bone_length >= 0.6F * radius || radius > 1.5F * body_scale;
  return !is_implausible;
}

}  // namespace detail

/// Judges `frames`, which were decoded with a candidate layout. Lost points are `kMissing`.
inline LayoutFit compute_layout_fit(std::span<const PoseKeypoints> frames) {
  const auto measure = [&](std::initializer_list<Edge> bones) {
    return detail::compute_median_length(frames, bones);
  };
  // An undetected part has NaN lengths, so it triggers no threshold.
  const float shoulder_width = measure({{slot::kShoulders, slot::kShoulders + 1}});
  const float upper_arm_length =
      measure({{slot::kShoulders, slot::kElbows}, {slot::kShoulders + 1, slot::kElbows + 1}});
  const float nose_to_eye =
      std::fmax(measure({{slot::kNose, slot::kEyes}}), measure({{slot::kNose, slot::kEyes + 1}}));
  const float nose_to_shoulder =
      measure({{slot::kNose, slot::kShoulders}, {slot::kNose, slot::kShoulders + 1}});
  const float body_scale = std::fmax(shoulder_width, upper_arm_length);
  const bool has_body = std::ranges::any_of(frames, [](const PoseKeypoints& person) {
    return !std::ranges::all_of(std::span(person).first(slot::kHands), is_missing, &Keypoint::point);
  });
  const bool is_body_implausible = (has_body && !(shoulder_width > 0)) || nose_to_eye > 0.45F * body_scale ||
                                   nose_to_eye > 0.5F * nose_to_shoulder || nose_to_shoulder > 3 * body_scale;
  bool is_plausible = !is_body_implausible;
  std::vector<float> errors;
  for (Index side = 0; side < 2; ++side) is_plausible &= detail::fit_hand(frames, side, body_scale, errors);
  return {is_plausible && (has_body || !errors.empty()), shoulder_width == 0 && nose_to_shoulder == 0,
          errors.empty()
              ? 0
              : std::ranges::fold_left(errors, 0.0F, std::plus{}) / static_cast<float>(errors.size())};
}

}  // namespace kinegraph
