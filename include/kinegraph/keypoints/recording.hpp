#pragma once

// A recording is one signer's keypoints as stored in a file. A clip is a recording converted for one model.

#include <optional>
#include <string>
#include <vector>

#include "kinegraph/keypoints/clip_format.hpp"
#include "kinegraph/keypoints/pose_keypoints.hpp"
#include "kinegraph/keypoints/source_format.hpp"
#include "kinegraph/preprocess/mirror.hpp"

namespace kinegraph {

/// A scoped, thread-local limit: readers reject longer recordings before allocating memory for them.
class FrameLimit {
 public:
  explicit FrameLimit(Index frames)
      : previous_limit_(std::exchange(max_frames_, std::min<Index>(frames, kMaxFrames))) {}
  FrameLimit(const FrameLimit&) = delete;
  FrameLimit& operator=(const FrameLimit&) = delete;
  ~FrameLimit() { max_frames_ = previous_limit_; }

  static Index get_max_frame_count() { return max_frames_; }
  /// The limit on values decompressed from a file. It is sufficient for every layout.
  static Index get_max_value_count() { return std::min<Index>(max_frames_ * 2400, 1 << 28); }

 private:
  static inline thread_local Index max_frames_ = kMaxFrames;
  Index previous_limit_;
};

struct Recording {
  /// The skeleton of the keypoints. For all built-in ones, the keypoints are laid out as slr52.
  Skeleton skeleton;
  Index joints = 0;
  std::vector<Keypoint> keypoints;  ///< [frames, joints], in the source's units and an image's axes
  SourceFormat source{};
  bool has_inferred_layout = false;  ///< neither the file nor the user names the points
  bool has_hands = true;             ///< the source has points for the fingers of slr52, detected or not
  FrameSize frame_size{};
  /// If the frames are unevenly spaced in time, the index of each at the rate `source.fps`, or -1.
  std::vector<Index> grid_indices{};

  bool has_body() const { return skeleton.name == "slr52" && joints == slot::kWrists; }
  Index frames() const { return std::ssize(keypoints) / joints; }
  Keypoint* frame(Index t) { return &keypoints[t * joints]; }
  const Keypoint* frame(Index t) const { return &keypoints[t * joints]; }

  /// Counts the frames in which a built-in skeleton's hand has a valid joint other than the wrist.
  Index count_frames_with_hand(Index side) const {
    Index count = 0;
    for (Index t = 0; t < frames(); ++t) {
      const Keypoint* hand = frame(t) + slot::get_hand_index(side);
      count += std::any_of(hand + 1, hand + kHandJoints,
                           [](Keypoint k) { return !is_missing(k.get_valid_point()); })
                   ? 1
                   : 0;
    }
    return count;
  }

  Finding<Units> infer_units() const {
    if (skeleton.dimensions == 3) return {"", "three dimensions are not those of an image"};
    Index valid_count = 0, negative_count = 0, unit_range_count = 0, large_count = 0;
    // After the first points, a sample is enough.
    constexpr std::size_t kStride = 11, kMinSampleCount = 100;
    for (std::size_t i = 0; i < keypoints.size();
         i += std::cmp_less(valid_count, kMinSampleCount) ? 1 : kStride) {
      const Point point = keypoints[i].get_valid_point();
      if (is_missing(point)) continue;
      ++valid_count;
      negative_count += std::min(point.x, point.y) < 0 ? 1 : 0;
      // Hands exit at the bottom edge.
      unit_range_count += point.x > 0 && point.x <= 1 && point.y > 0 && point.y <= 1.5F ? 1 : 0;
      large_count += std::abs(point.x) + std::abs(point.y) > 20 ? 1 : 0;
    }
    if (2 * large_count > valid_count) return {"pixels", "most coordinates are far above 1"};
    if (4 * unit_range_count > 3 * valid_count && 10 * negative_count < valid_count)
      return {"fractions", "most coordinates lie between 0 and 1"};
    return {"", "the coordinates are neither large nor between 0 and 1"};
  }
};

/// The built-in skeleton for a file that has these slots of a `PoseKeypoints`.
inline Skeleton infer_skeleton(const std::vector<Index>& slots) {
  std::array<bool, 2> hands{};
  for (const Index slot_index : slots) {
    if (slot_index == slot::kNone) continue;
    if (slot_index < slot::kHands || slot_index >= slot::kWrists) return slr52();
    hands[(slot_index - slot::kHands) / kHandJoints] = true;
  }
  require(hands[0] || hands[1], "no point is on a signer's head, arms or hands");
  return hands[0] && hands[1] ? make_two_hands_skeleton() : make_one_hand_skeleton();
}

/// The units of a clip that no model constrains. Pixels preserve the aspect ratio.
inline Units get_natural_units(const Units& source_units, const ClipFormat& format) {
  return source_units == "fractions" && format.frame_size.known() ? "pixels" : source_units;
}

/// Undoes a flipped video, and converts between fractions and pixels if `units` requires it and the frame
/// size is known. Empty `units` select the natural ones.
inline void convert_coordinates(Recording& recording, const Units& units, const ClipFormat& format) {
  if (units.empty() && !format.mirrored && !format.frame_size.known()) return;
  const Units source_units = recording.source.units.value;
  const FrameSize size = format.frame_size.known() ? format.frame_size : recording.frame_size;
  if (format.mirrored) {
    float min_x = INFINITY, max_x = -INFINITY;
    for (const Keypoint& keypoint : recording.keypoints) {
      min_x = std::fmin(min_x, keypoint.point.x);
      max_x = std::fmax(max_x, keypoint.point.x);
    }
    const float width = source_units == "fractions" ? 1 : size.known() ? size.width : min_x + max_x;

    const auto pairs = (is_built_in(recording.skeleton) ? slr52() : recording.skeleton).mirror_pairs;
    mirror_frames(std::span(recording.keypoints), recording.joints, pairs, width / 2, &Keypoint::point);
  }

  const Units target_units = units.empty() ? get_natural_units(source_units, format) : units;
  if (source_units.empty() || source_units == target_units) return;
  require(size.known(),
          "the coordinates are {}, expected {} as in the training clips; fractions of the picture's width "
          "and height distort the body, so give the video's size with --frame-size WxH, or state the --units",
          source_units, units);
  for (Keypoint& keypoint : recording.keypoints) {
    keypoint.point.x *= source_units == "fractions" ? size.width : 1 / size.width;
    keypoint.point.y *= source_units == "fractions" ? size.height : 1 / size.height;
  }
  recording.source.units.value = target_units;
}

/// Whether a recording can be converted to `skeleton`. A file with named hands can supply the hands alone.
inline bool is_compatible(const Recording& recording, const Skeleton& skeleton) {
  return recording.skeleton == skeleton ||
         (!recording.has_inferred_layout && is_built_in(recording.skeleton) &&
          (is_two_hands(skeleton) || skeleton == make_one_hand_skeleton()));
}

inline JointArray extract_joints(Recording recording, const Skeleton& skeleton, const Units& units = "",
                                 const ClipFormat& format = {}) {
  require(is_compatible(recording, skeleton), "the recording has {} joints ({}), expected {} ({}){}",
          recording.skeleton.joints(), recording.skeleton.name, skeleton.joints(), skeleton.name,
          skeleton == slr52() ? ", 75 (mediapipe75), or another layout with a body"
          : is_built_in(skeleton) && recording.skeleton.joints() > skeleton.joints() && recording.has_hands
              ? "; to use its hands alone, state its --layout"
              : "");
  convert_coordinates(recording, units, format);
  Index first = is_two_hands(skeleton) ? slot::kHands : 0;
  if (skeleton == make_one_hand_skeleton())
    first = slot::get_hand_index(
        recording.count_frames_with_hand(0) > recording.count_frames_with_hand(1) ? 0 : 1);
  JointArray joints = make_missing_joints(recording.frames(), skeleton.joints());
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    const Keypoint* from = recording.frame(t) + first;
    std::transform(from, from + skeleton.joints(), &joints(t, 0),
                   [](const Keypoint& k) { return k.get_valid_point(); });
  }
  require(!std::all_of(joints.data(), joints.data() + joints.size(), is_missing), "every point is missing");
  return joints;
}

inline Sample make_sample(Recording recording, const Skeleton& skeleton, const Units& units = "",
                          const ClipFormat& format = {}) {
  const double fps = recording.source.fps.value;
  const std::vector<Index> indices = std::move(recording.grid_indices);
  JointArray joints = extract_joints(std::move(recording), skeleton, units, format);
  if (indices.empty()) return {std::move(joints), {}, fps};
  // The frames between two timestamps are missing, so preprocessing interpolates them.
  JointArray even = make_missing_joints(std::ranges::max(indices) + 1, skeleton.joints());
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    if (indices[t] >= 0) std::ranges::copy(joints.get_frame(t), &even(indices[t], 0));
  }
  return {std::move(even), {}, fps};
}

/// [frames, joints, dimensions], with NaN for a missing point.
inline Tensor<float> to_keypoints(const JointArray& joints, Index dimensions = 2) {
  auto array = make_filled_tensor<float>({get_frame_count(joints), get_joint_count(joints), dimensions}, 0);
  float* out = array.data();
  for (const Point point : as_span(joints))
    out = std::copy_n(std::array{point.x, point.y, point.z}.data(), dimensions, out);
  return array;
}

/// [frames, joints, dimensions + 1]: the coordinates, then the confidence.
inline Tensor<float> to_keypoints(const Recording& recording) {
  const Index dimensions = recording.skeleton.dimensions;
  auto array = make_filled_tensor<float>({recording.frames(), recording.joints, dimensions + 1}, 0);
  float* out = array.data();
  for (const auto [point, confidence] : recording.keypoints) {
    out = std::copy_n(std::array{point.x, point.y, point.z}.data(), dimensions, out);
    *out++ = confidence;
  }
  return array;
}

}  // namespace kinegraph
