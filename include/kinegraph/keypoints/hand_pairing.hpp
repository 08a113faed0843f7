#pragma once

// A hand detector reports each hand as a person of its own. The two of a frame belong to one signer.

#include <vector>

#include "kinegraph/keypoints/detections.hpp"

namespace kinegraph {

/// Merges rows of one hand, each in the right hand's slots, into [frame_count] rows of two. Of more than two,
/// the most confident are kept. Each hand takes the side where it was last seen, and at first the left hand
/// is the one on the right of the image.
inline Detections pair_hands(const Detections& hands, std::span<const Index> frames, Index frame_count) {
  struct DetectedHand {
    std::span<const Keypoint> points{};
    float confidence = 0;
    Point centre = kMissing;
  };
  std::vector<std::array<DetectedHand, 2>> pairs(frame_count);
  for (Index row = 0; row < hands.rows(); ++row) {
    DetectedHand hand{hands.get_row(row).subspan(slot::get_hand_index(1), kHandJoints), 0, {}};
    for (const auto [point, confidence] : hand.points) {
      if (is_missing(point)) continue;
      hand.centre += point * confidence;
      hand.confidence += confidence;
    }
    hand.centre = hand.centre / hand.confidence;
    auto& [second, first] = pairs[frames[row]];
    if (hand.confidence > first.confidence) std::swap(hand, first);
    if (hand.confidence > second.confidence) second = hand;
  }

  Detections result{slot::kCount, true, std::vector<Keypoint>(frame_count * slot::kCount)};
  std::array<Point, 2> last{kMissing, kMissing};
  if (const auto both = std::ranges::find_if(pairs, [](const auto& pair) { return pair[0].confidence > 0; });
      both != pairs.end()) {
    const auto [right, left] =
        std::ranges::minmax(*both, {}, [](const DetectedHand& hand) { return hand.centre.x; });
    last = {left.centre, right.centre};
  }
  for (Index t = 0; t < frame_count; ++t) {
    auto& pair = pairs[t];
    const auto compute_cost = [&](Index left) {
      return std::fmax(length(pair[left].centre - last[0]), 0) +
             std::fmax(length(pair[1 - left].centre - last[1]), 0);
    };
    if (compute_cost(1) < compute_cost(0)) std::swap(pair[0], pair[1]);
    for (Index side = 0; side < 2; ++side) {
      std::ranges::copy(pair[side].points, result.get_row(t).begin() + slot::get_hand_index(side));
      if (pair[side].confidence > 0) last[side] = pair[side].centre;
    }
  }
  return result;
}

}  // namespace kinegraph
