#pragma once

// Whether an unnamed third channel is a confidence or a depth. A point with a low confidence is discarded,
// and one with a low depth is not, so the low values are those that must be explained.

#include <algorithm>
#include <vector>

#include "kinegraph/keypoints/detections.hpp"
#include "kinegraph/keypoints/source_format.hpp"

namespace kinegraph {
namespace detail {

/// Counts over the third channel of the points that are present.
struct ChannelStatistics {
  Index count = 0, negative = 0, zero = 0, low = 0, moderate = 0, high = 0, saturated = 0;
  float min = 0, max = 0;
  /// The sums of the first and second differences in time, from each value below 0.2.
  double change = 0, curvature = 0;

  explicit ChannelStatistics(const Detections& detections) {
    const auto& keypoints = detections.keypoints;
    for (std::size_t i = 0; i < keypoints.size(); ++i) {
      const float value = keypoints[i].confidence;
      if (is_missing(keypoints[i].point) || std::isnan(value)) continue;
      ++count;
      max = std::max(max, value);
      high += value >= 0.6F ? 1 : 0;
      saturated += value >= 0.95F ? 1 : 0;
      if (value >= 0.2F) continue;
      ++(value < kMinConfidence ? low : moderate);
      zero += value == 0 || value == -1 ? 1 : 0;  // both mark a point that was not detected
      negative += value < 0 && value != -1 ? 1 : 0;
      if (value != -1) min = std::min(min, value);
      const auto get_later = [&](std::size_t frames) {
        const std::size_t later = i + frames * detections.slot_count;
        return later < keypoints.size() && !is_missing(keypoints[later].point) ? keypoints[later].confidence
                                                                               : kNaN;
      };
      if (std::isnan(get_later(1) + get_later(2))) continue;
      change += std::abs(get_later(1) - value);
      curvature += std::abs(get_later(2) - 2 * get_later(1) + value);
    }
  }
};

/// Returns an empty value if the evidence is ambiguous.
inline Finding<std::string> classify_third_channel(const ChannelStatistics& values) {
  constexpr int kStrong = 20, kFair = 4;
  if (values.zero == values.count) return {"xy", "the third channel is always 0", 0};
  // A heat map's score may be slightly negative, for a few points.
  if (20 * values.negative > values.count && values.min < -0.1F * values.max)
    return {"xyz", "the third channel is often negative, which a confidence is not", kStrong};
  if (values.max < 0.3F) return {"xyz", "the third channel is never as high as a confidence", kFair};
  const bool has_few_low = 50 * values.low < values.count;
  if (values.max > 1.25F) {
    if (!has_few_low && values.zero == values.low)
      return {"xyc", "the third channel is 0 for some points, and high for the rest", kFair};
    return {"xyz", "the third channel is far above 1, which a confidence is not"};
  }
  if (values.low == 0) return {"xyc", "the third channel lies between 0 and 1"};
  if (10 * values.moderate < values.low && values.max >= 0.5F)
    return {"xyc", "the third channel is either near 0 or high, as a confidence is", kFair};
  if (4 * values.saturated > values.count)
    return {"xyc", "the third channel is often near 1, as a confidence is", kFair};
  // A tracker's score jitters from frame to frame, and a depth changes smoothly.
  const bool is_smooth = values.curvature < 0.8 * values.change;
  if (10 * values.high > values.count && !is_smooth)
    return {"xyc", "the third channel jitters between 0 and 1, as a confidence does"};
  if (has_few_low && 4 * values.high > 3 * values.count)
    return {"xyc", "the third channel is mostly high, as a confidence is"};
  return {"", "", 0};
}

}  // namespace detail

inline Finding<std::string> infer_third_channel(const Detections& detections, const ClipFormat& format,
                                                const std::string& layout) {
  if (!format.channels.empty()) return {format.channels, kStatedByUser};
  const detail::ChannelStatistics statistics(detections);
  auto finding = detail::classify_third_channel(statistics);
  const std::string& usual = format.usual.channels;
  if (finding.weight <= 1 && finding.value != "xy" &&
      (format.usual.layout.empty() || format.usual.layout == layout) && (usual == "xyc" || usual == "xyz"))
    return {usual, kAsOtherClips, 0};
  require(!finding.value.empty(),
          "the third channel may be a confidence or a depth, and {} of its {} values are below {}, so as a "
          "confidence it would discard those points; state it with --channels xyc or --channels xyz",
          statistics.low, statistics.count, kMinConfidence);
  return finding;
}

/// Whether the body and the hands have a confidence. A part whose confidence is never positive has none,
/// unless its points coincide, as the placeholders of a part that was never detected do.
inline std::array<bool, 2> find_parts_with_confidence(const Detections& detections) {
  std::array<bool, 2> has_positive{}, has_shape{};
  for (Index row = 0; row < detections.rows() && !(has_positive[0] && has_positive[1]); ++row) {
    const auto points = detections.get_row(row);
    for (Index j = 0; j < detections.slot_count; ++j) {
      if (is_missing(points[j].point)) continue;
      has_positive[detections.get_part(j)] |= points[j].confidence > 0;
      has_shape[detections.get_part(j)] |= j > 0 && detections.get_part(j - 1) == detections.get_part(j) &&
                                           length(points[j].point - points[j - 1].point) > 0;
    }
  }
  return {has_positive[0] || !has_shape[0], has_positive[1] || !has_shape[1]};
}

/// Turns each point's last channel into its confidence, which is 1 where the source has none.
inline void apply_confidences(Detections& detections, const SourceFormat& source) {
  const bool has_extra_channel = source.arrangement.value.body_width > 2;
  const float max_magnitude =
      std::max(detections.counts.max_magnitude, detections.counts.max_diagonal_magnitude);
  if (!has_extra_channel && max_magnitude <= Keypoint::kMaxMagnitude) return;  // or else `make` rejects it
  for (Index row = 0; row < detections.rows(); ++row) {
    const auto points = detections.get_row(row);
    for (Index j = 0; j < detections.slot_count; ++j) {
      const auto [point, confidence] = points[j];
      if (is_missing(point)) continue;
      points[j] = Keypoint::make(
          point, source.has_confidence[detections.get_part(j)] && !std::isnan(confidence) ? confidence : 1);
    }
  }
}

}  // namespace kinegraph
