#pragma once

// Keyframes, as in section 3.7 of the SLR-Net paper. video_keyframes.hpp measures images; this file selects
// keyframes from the measures, and has a skeleton-only variant.

#include "kinegraph/preprocess/normalise.hpp"

namespace kinegraph {

struct FrameMeasure {
  double difference = 0;   ///< from the previous frame
  double sharpness = 0;    ///< the paper's "definition"
  double information = 0;  ///< the paper's entropy
};

struct KeyframeOptions {
  Index most = 40;
  /// The paper does not give its threshold, and no constant suits every camera, so it is this fraction of the
  /// video's median sharpness.
  double sharpness = 0.7;
};

/// Splits the frames into segments at the local maxima of the difference, or at the largest of those if there
/// are too many. Each segment that has sharp frames yields the one with the most information.
inline std::vector<Index> choose_keyframes(std::span<const FrameMeasure> measures,
                                           KeyframeOptions options = {}) {
  require_in_range("the maximum keyframe count", options.most, 1, kMaxFrames);
  require_in_range("the sharpness threshold", options.sharpness, 0, 1);
  const Index frame_count = std::ssize(measures);
  std::vector<Index> segment_ends;
  std::vector<float> sharpness;
  for (Index t = 0; t < frame_count; ++t) {
    sharpness.push_back(static_cast<float>(measures[t].sharpness));
    const double difference = measures[t].difference;
    if (t >= 2 && t + 1 < frame_count && difference > measures[t - 1].difference &&
        difference >= measures[t + 1].difference)
      segment_ends.push_back(t);
  }
  if (std::ssize(segment_ends) >= options.most) {
    std::ranges::sort(segment_ends, [&](Index a, Index b) {
      return std::pair(measures[b].difference, a) < std::pair(measures[a].difference, b);
    });
    segment_ends.resize(options.most - 1);
    std::ranges::sort(segment_ends);
  }
  segment_ends.push_back(frame_count);

  const double threshold = options.sharpness * detail::compute_median(sharpness);
  std::vector<Index> keyframes;
  for (Index t = 0; const Index end : segment_ends) {
    Index best = -1;
    for (; t < end; ++t) {
      if (sharpness[t] >= threshold && (best < 0 || measures[t].information > measures[best].information))
        best = t;
    }
    if (best >= 0) keyframes.push_back(best);
  }
  return keyframes;
}

/// Selects keyframes from keypoints alone. The difference is the mean joint displacement. Sharpness is the
/// number of detected joints, since a tracker misses blurred ones. A held pose is the most informative, so
/// information is the negated motion.
inline std::vector<Index> keyframes_of(const Sample& sample, KeyframeOptions options = {}) {
  const JointArray& joints = sample.joints;
  std::vector<FrameMeasure> measures(get_frame_count(sample));
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    double pair_count = 0;
    for (Index j = 0; j < get_joint_count(joints); ++j) {
      measures[t].sharpness += is_missing(joints(t, j)) ? 0 : 1;
      if (t == 0 || is_missing(joints(t, j) - joints(t - 1, j))) continue;
      measures[t].difference += length(joints(t, j) - joints(t - 1, j));
      ++pair_count;
    }
    measures[t].difference /= std::max(pair_count, 1.0);
  }
  const Index last = get_frame_count(sample) - 1;
  for (Index t = 0; t <= last && last > 0; ++t)
    measures[t].information =
        -measures[std::max<Index>(t, 1)].difference - measures[std::min(t + 1, last)].difference;
  return choose_keyframes(measures, options);
}

}  // namespace kinegraph
