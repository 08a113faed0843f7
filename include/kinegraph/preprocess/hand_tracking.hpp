#pragma once

// A hands-only tracker cannot distinguish left from right. Its two slots swap between frames, and a single
// detected hand may be duplicated in both.

#include <array>
#include <vector>

#include "kinegraph/preprocess/normalise.hpp"

namespace kinegraph {
namespace detail {

/// The mean of the non-missing points, or `kMissing`.
inline Point compute_hand_centre(const Point* points) {
  Point sum{};
  float count = 0;
  for (const Point point : std::span(points, kHandJoints)) {
    if (is_missing(point)) continue;
    sum += point;
    ++count;
  }
  return count > 0 ? sum / count : kMissing;
}

/// Two real hands are never this similar, even when they overlap.
inline bool is_duplicate_hand(const Point* a, const Point* b, float bone_length) {
  float distance = 0, count = 0;
  for (Index j = 0; j < kHandJoints; ++j) {
    if (is_missing(a[j] - b[j])) continue;
    distance += length(a[j] - b[j]);
    ++count;
  }
  return count > 0 && distance <= 0.5F * bone_length * count;
}

/// A Viterbi state: the cost of a slot assignment, and the last positions of the left and the right hand.
struct HandTracks {
  float cost = 0;
  std::array<Point, 2> last_centres{kMissing, kMissing};

  /// Hands move little between frames, and the left one tends to be on the right of the image.
  HandTracks extend(const std::array<Point, 2>& detections, float median_x) const {
    constexpr float kSideWeight = 0.15F;
    HandTracks next = *this;
    for (int side = 0; side < 2; ++side) {
      if (is_missing(detections[side])) continue;
      if (!is_missing(last_centres[side])) next.cost += length(detections[side] - last_centres[side]);
      next.last_centres[side] = detections[side];
    }
    const auto get_x = [&](Point point) { return is_missing(point) ? median_x : point.x; };
    next.cost += kSideWeight * (get_x(detections[1]) - get_x(detections[0]));
    return next;
  }
};

}  // namespace detail

/// For a clip of two hands: drops a duplicate hand, then swaps the slots where that gives two
/// smooth tracks (Viterbi's algorithm, over "unchanged" and "swapped" in each frame).
inline void track_hands(JointArray& joints, const Skeleton& skeleton) {
  const auto get_hand = [&](Index t, int slot) { return &joints(t, skeleton.wrists[slot]); };
  const float bone_length = detail::compute_median_length(joints, skeleton.graph.edges);
  const float median_x = detail::compute_median_position(joints, skeleton.wrists).x;
  std::array<detail::HandTracks, 2> best;
  std::vector<std::array<int, 2>> backpointers(get_frame_count(joints));
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    if (detail::is_duplicate_hand(get_hand(t, 0), get_hand(t, 1), bone_length))
      std::fill_n(get_hand(t, 1), kHandJoints, kMissing);
    const std::array centres{detail::compute_hand_centre(get_hand(t, 0)),
                             detail::compute_hand_centre(get_hand(t, 1))};
    const auto previous = best;
    for (int swapped = 0; swapped < 2; ++swapped) {
      const std::array detections{centres[swapped], centres[1 - swapped]};
      const std::array candidates{previous[0].extend(detections, median_x),
                                  previous[1].extend(detections, median_x)};
      backpointers[t][swapped] = candidates[1].cost < candidates[0].cost ? 1 : 0;
      best[swapped] = candidates[backpointers[t][swapped]];
    }
  }
  int swapped = best[1].cost < best[0].cost ? 1 : 0;
  for (Index t = get_frame_count(joints) - 1; t >= 0; swapped = backpointers[t--][swapped]) {
    if (swapped == 1) std::swap_ranges(get_hand(t, 0), get_hand(t, 0) + kHandJoints, get_hand(t, 1));
  }
}

}  // namespace kinegraph
