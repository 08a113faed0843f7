#pragma once

// How a source marks a lost point. NaN and (0, 0) always do. Some writers use (-1, -1), (-999, -999) or the
// like.

#include <algorithm>
#include <vector>

#include "kinegraph/keypoints/detections.hpp"
#include "kinegraph/keypoints/source_format.hpp"

namespace kinegraph {

inline bool has_same_position(Point a, Point b) { return a.x == b.x && a.y == b.y; }

namespace detail {

inline constexpr Index kMinMarkerRun = 8;

struct MarkerCandidate {
  Point point{};
  Index count = 0, longest_run = 0;  ///< the run is over consecutive slots
};

/// The points that recur and that no tracker is likely to measure, the most frequent first.
inline std::vector<MarkerCandidate> list_marker_candidates(const Detections& detections) {
  constexpr std::size_t kMaxCandidates = 64;
  std::vector<MarkerCandidate> candidates;
  const PointCounts& counts = detections.counts;
  if (counts.suspect == 0 && counts.max_diagonal_magnitude <= 2 * counts.max_magnitude) return candidates;
  Index run = 0;
  Point previous = kMissing;
  for (const auto [point, confidence] : detections.keypoints) {
    // A marker that was scaled to pixels has an x that differs from its y.
    const bool is_diagonal = point.x == point.y && point.x != 0;
    run = has_same_position(point, std::exchange(previous, point)) ? run + 1 : 1;
    if (!is_diagonal && (run < kMinMarkerRun || !(std::max(point.x, point.y) < 0))) [[likely]]
      continue;
    auto match =
        std::ranges::find_if(candidates, [&](const auto& c) { return has_same_position(c.point, point); });
    if (match == candidates.end()) {
      match = candidates.size() < kMaxCandidates
                  ? candidates.emplace(match)
                  : std::ranges::min_element(candidates, {}, &MarkerCandidate::count);
      *match = {point};
    }
    match->count += !is_diagonal && run == kMinMarkerRun ? run : 1;
    match->longest_run = std::max(match->longest_run, run);
  }
  std::ranges::stable_sort(candidates, std::greater{}, &MarkerCandidate::count);
  return candidates;
}

}  // namespace detail

/// Sets `missing` and `is_centred`. A marker is a position that no tracker would measure: a whole part lies
/// exactly on it, or its x and y are the same integer, outside the range of the other points.
inline void infer_missing_marker(const Detections& detections, const ClipFormat& format,
                                 SourceFormat& source) {
  const Index point_count = detections.counts.present, negative_count = detections.counts.negative;
  const auto is_centred_without = [&](const detail::MarkerCandidate& marker) {
    return 10 * (negative_count - (marker.point.x < 0 ? marker.count : 0)) > point_count - marker.count;
  };
  source.is_centred = is_centred_without({});
  source.missing = {{}, "no other marker occurs", 0};
  if (format.missing) source.missing = {Point(*format.missing, *format.missing), kStatedByUser};

  for (const auto& candidate : detail::list_marker_candidates(detections)) {
    const Point point = candidate.point;
    const bool is_integer = point.x == point.y && point.x == std::floor(point.x) && std::isfinite(point.x);
    if (format.missing) {
      if (!has_same_position(point, *source.missing.value)) continue;
    } else if (is_integer && point.x < 0 && !is_centred_without(candidate)) {
      source.missing = {point, "it is negative, and the other points are not"};
    } else if (candidate.longest_run >= detail::kMinMarkerRun && std::isfinite(point.x) &&
               (is_integer || !is_centred_without(candidate))) {
      source.missing = {point, "whole parts lie exactly on it"};
    } else if (is_integer && std::abs(point.x) > detections.counts.max_magnitude &&
               detections.counts.max_magnitude > 0) {
      source.missing = {point, "it is far outside the other points"};
    } else {
      continue;
    }
    source.is_centred = is_centred_without(candidate);
    return;
  }
}

/// Replaces each lost point by `Keypoint{}`.
inline void remove_lost_points(Detections& detections, const SourceFormat& source) {
  if (detections.counts.zero == 0 && !source.missing.value) return;
  const Point marker = source.missing.value.value_or(kMissing);
  for (Index row = 0; row < detections.rows(); ++row) {
    const auto points = detections.get_row(row);
    const auto is_zero = [&](std::size_t j) { return j < points.size() && points[j].point == Point{}; };
    bool follows_zero = false;
    for (std::size_t j = 0; j < points.size(); ++j) {
      const Point point = points[j].point;
      const bool is_lost_zero = is_zero(j) && (!source.is_centred || follows_zero || is_zero(j + 1));
      follows_zero = is_zero(j);
      if (is_lost_zero || has_same_position(point, marker)) points[j] = {};
    }
  }
}

}  // namespace kinegraph
