#pragma once

// The directions of a source's axes. A signer's head is above the shoulders, which shows them.

#include <map>

#include "kinegraph/keypoints/recording.hpp"

namespace kinegraph {
namespace detail {

/// The axes in which one frame of slr52 is upright, or null if it does not show them.
inline const char* find_upright_axes(const Keypoint* joints) {
  const Point down = joints[slot::kNeck].get_valid_point() - joints[slot::kNose].get_valid_point(),
              right =
                  joints[slot::kShoulders].get_valid_point() - joints[slot::kShoulders + 1].get_valid_point();
  const auto is_along = [](float along, float across) { return std::abs(along) > 1.5F * std::abs(across); };
  // A flip of x alone is left to preprocessing, as a signer may have turned round.
  if (is_along(down.y, down.x) && down.y > 0) return kImageAxes;
  if (is_along(down.y, down.x) && is_along(right.x, right.y)) return right.x > 0 ? "right,up" : "left,up";
  if (!is_along(down.x, down.y) || !is_along(right.y, right.x)) return nullptr;
  if (down.x > 0) return right.y > 0 ? "down,right" : "down,left";
  return right.y > 0 ? "up,right" : "up,left";
}

}  // namespace detail

inline Finding<std::string> infer_axes(const Recording& recording, const ClipFormat& format) {
  if (!format.axes.empty()) return {format.axes, kStatedByUser};
  if (!format.usual.axes.empty()) return {format.usual.axes, kAsOtherClips, 0};
  // A body without fingers may as well be doing a handstand.
  if (!recording.has_body() || !recording.has_hands || recording.source.arrangement.weight == 0)
    return {kImageAxes, "assumed, as only a signer with a body and hands shows them", 0};
  std::map<std::string_view, Index> votes;
  constexpr Index kMinSampleCount = 4, kStride = 4;
  Index frame_count = 0;
  for (Index t = 0; t < recording.frames(); t += frame_count < kMinSampleCount ? 1 : kStride) {
    const Keypoint* joints = recording.frame(t);
    if (is_missing(joints[slot::kNeck].get_valid_point() - joints[slot::kNose].get_valid_point())) continue;
    ++frame_count;
    if (const char* axes = detail::find_upright_axes(joints)) ++votes[axes];
  }
  for (const auto& [axes, count] : votes) {
    if (4 * count > 3 * frame_count)
      return {std::string(axes), "with these, the head is above the shoulders"};
  }
  return {kImageAxes, "assumed, as the head and shoulders do not show them", 0};
}

/// Converts the points from the source's axes to those of an image.
inline void convert_axes(Recording& recording, FrameSize frame_size) {
  const std::string& axes = recording.source.axes.value;
  if (axes == kImageAxes) return;
  const bool is_swapped = axes.starts_with("down") || axes.starts_with("up");
  Point low{INFINITY, INFINITY}, high{-INFINITY, -INFINITY};
  for (auto& [point, confidence] : recording.keypoints) {
    if (is_swapped) std::swap(point.x, point.y);
    low = {std::fmin(low.x, point.x), std::fmin(low.y, point.y)};
    high = {std::fmax(high.x, point.x), std::fmax(high.y, point.y)};
  }
  // A flip keeps the points within the image, or else within their own range. A lone frame may be part of a
  // stream, whose frames must all be flipped about the same line.
  const Point extent = recording.source.units.value == "fractions" ? Point(1, 1)
                       : frame_size.known()     ? Point(frame_size.width, frame_size.height)
                       : recording.frames() > 1 ? low + high
                                                : Point{};
  const bool flips_x = axes.contains("left"), flips_y = axes.contains("up");
  for (auto& [point, confidence] : recording.keypoints)
    point = {flips_x ? extent.x - point.x : point.x, flips_y ? extent.y - point.y : point.y, point.z};
}

}  // namespace kinegraph
