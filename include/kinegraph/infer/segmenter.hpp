#pragma once

// Motion-based segmentation of a stream into signs.

#include <optional>

#include "kinegraph/preprocess/normalise.hpp"
#include "kinegraph/preprocess/resting_hands.hpp"

namespace kinegraph {

struct Segment {
  Range signing;  ///< from the first movement to the last
  Range frames;   ///< with the pauses around it, as a recorded clip has them
};

/// A segment begins when a raised hand moves. It ends when the hands are lowered or missing, return to the
/// rest pose or stay still past a timeout, or when the signer changes.
class Segmenter {
 public:
  /// `for_sentences` selects longer pause timeouts than for single signs.
  Segmenter(const Skeleton& skeleton, double fps, bool for_sentences)
      : skeleton_(&skeleton),
        parents_(skeleton.find_parents()),
        roots_(skeleton.find_part_roots()),
        fps_(fps),
        for_sentences_(for_sentences) {}

  /// Takes the next frame, [1, joints], which the tracker saw `age` frames after the one before. Returns the
  /// segment that it ends, if any.
  std::optional<Segment> push(const JointArray& frame, Index age = 1) {
    const Index frame_index = frame_count_++;
    const float body_scale = estimate_body_scale(frame, *skeleton_);
    std::optional<Segment> ended;
    if (has_signer_changed(frame, body_scale, age)) {
      ended = end_segment(frame_index);
      anchor_ = rest_pose_ = frame;
      last_motion_frame_ = min_begin_ = frame_index;
    }
    previous_ = frame;
    const bool is_raised = is_any_hand_raised(frame),
               has_moved = is_raised && compute_max_distance(frame, anchor_) > kMotionThreshold * body_scale;
    if (has_moved || !is_raised) {
      if (!begin_) rest_pose_ = anchor_;
      anchor_ = frame;
      last_motion_frame_ = frame_index;
    }
    if (is_raised) last_raised_frame_ = frame_index;
    if (!begin_ && has_moved) {
      begin_ = frame_index;
      raised_frame_count_ = 0;
    }
    if (!begin_) return ended;
    raised_frame_count_ += is_raised ? 1 : 0;
    const Index still_frames = frame_index - last_motion_frame_;
    const bool is_at_rest = !for_sentences_ && still_frames >= to_frame_count(kRestTimeout) &&
                            compute_max_distance(frame, rest_pose_) < kRestThreshold * body_scale;
    if (is_at_rest || still_frames >= to_frame_count(kHoldTimeout) ||
        frame_index - last_raised_frame_ >=
            to_frame_count(for_sentences_ ? kSentenceLoweredTimeout : kLoweredTimeout))
      return end_segment(frame_index + 1);
    return ended;
  }

  /// Ends the current segment, if any.
  std::optional<Segment> finish() { return end_segment(frame_count_); }

  bool is_in_segment() const { return begin_.has_value(); }
  /// No future segment starts before this frame.
  Index get_first_needed_frame() const {
    return std::max(min_begin_, begin_.value_or(frame_count_) - to_frame_count(kLeadIn));
  }

 private:
  // In seconds: the timeouts that end a segment, the lead-in before it, and its minimum duration.
  static constexpr double kLoweredTimeout = 0.2, kSentenceLoweredTimeout = 1, kRestTimeout = 0.3,
                          kHoldTimeout = 1.5, kLeadIn = 0.3, kMinDuration = 0.15;
  // In shoulder widths: the minimum motion, the maximum distance from the rest pose, and the neck
  // displacement that indicates a new signer.
  static constexpr float kMotionThreshold = 0.15F, kRestThreshold = 0.4F, kNeckJumpThreshold = 0.2F;

  Index to_frame_count(double seconds) const { return std::max<Index>(std::lround(seconds * fps_), 1); }

  std::optional<Segment> end_segment(Index end) {
    if (!begin_) return std::nullopt;
    const Segment segment{
        {*begin_, std::clamp(std::min(last_motion_frame_, last_raised_frame_) + 1, *begin_ + 1, end)},
        {get_first_needed_frame(), end}};
    begin_.reset();
    min_begin_ = end;
    return raised_frame_count_ >= to_frame_count(kMinDuration) ? std::optional(segment) : std::nullopt;
  }

  /// A torso cannot move this far in one frame.
  bool has_signer_changed(const JointArray& frame, float body_scale, Index age) const {
    if (previous_.empty() || skeleton_->torso.empty()) return false;
    const Index neck = skeleton_->torso[0];
    return length(frame(0, neck) - previous_(0, neck)) >
           kNeckJumpThreshold * body_scale * std::max(1.0, 25 * static_cast<double>(age) / fps_);
  }

  bool is_any_hand_raised(const JointArray& frame) const {
    if (skeleton_->wrists.empty()) return !std::ranges::all_of(frame, is_missing);
    const float y_direction = detail::infer_y_direction(frame, *skeleton_);
    return std::ranges::any_of(skeleton_->wrists, [&](Index wrist) {
      return !is_missing(frame(0, wrist)) &&
             detail::compute_raised_weight(frame.data(), wrist, parents_, y_direction) > 0;
    });
  }

  /// The maximum distance between `a` and `b` over the hand joints, or all joints if there are no hands.
  /// Infinite if `b` is empty.
  float compute_max_distance(const JointArray& a, const JointArray& b) const {
    float max_distance = -1;
    for (Index j = 0; j < get_joint_count(b); ++j) {
      if (skeleton_->wrists.empty() || skeleton_->is_wrist(roots_[j]))
        max_distance = std::fmax(max_distance, length(a(0, j) - b(0, j)));
    }
    return max_distance < 0 ? INFINITY : max_distance;
  }

  const Skeleton* skeleton_;
  std::vector<Index> parents_, roots_;
  double fps_;
  bool for_sentences_;
  JointArray previous_, anchor_,
      rest_pose_;  // the last frame, the last frame with motion, and the pose before signing
  Index frame_count_ = 0, last_motion_frame_ = 0, last_raised_frame_ = 0, raised_frame_count_ = 0,
        min_begin_ = 0;
  std::optional<Index> begin_;
};

}  // namespace kinegraph
