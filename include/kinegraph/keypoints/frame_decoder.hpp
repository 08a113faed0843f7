#pragma once

#include <set>

#include "kinegraph/keypoints/decoding.hpp"

namespace kinegraph {

/// Reads a tracker's frames one by one, as `from_array` and `extract_joints` read a whole clip. One frame is
/// too little evidence, so the format is resolved from a sample: the first frames, and any later one that
/// shows something new, such as the first lost hand.
class FrameDecoder {
 public:
  FrameDecoder(const Skeleton& skeleton, Units units, ClipFormat format)
      : skeleton_(&skeleton), units_(std::move(units)), format_(std::move(format)) {
    format_.check();
  }

  /// From [joints, 2 to 4] or [values] to [1, joints]. An invalid frame leaves the decoder unchanged.
  JointArray read(const ArrayView& keypoints) {
    const auto values = keypoints.values();
    const auto is_blank = [&](float value) {
      return std::isnan(value) || value == 0 || (value < 0 && value == values[0]) || value == format_.missing;
    };
    if (std::ranges::all_of(values, is_blank)) return make_missing_joints(1, skeleton_->joints());
    Dimensions shape = keypoints.shape();
    if (shape.size() == 3 && shape[0] == 1) shape.erase(shape.begin());  // one person
    if (shape.size() == 2 && (shape[0] == 1 || shape[1] == 1) && values.size() > 4)
      shape = {std::ssize(values)};
    require(shape.size() == 1 || (shape.size() == 2 && shape[1] <= 4),
            "the shape is {}, expected one frame: [joints, 2 to 4] or [values]", format_shape(shape));
    shape.insert(shape.begin(), 1);
    require(has_standard_axes(shape), "the shape is {}, expected at least 2 channels and 5 values",
            format_shape(keypoints.shape()));
    const ArrayView frame(values, shape);

    std::optional<Evidence> extended = extend_evidence(frame);
    Recording recording = from_array(frame, format_, &(extended ? *extended : evidence_).source);
    require(!format_.mirrored || format_.frame_size.known() || recording.source.units.value != "pixels",
            "a mirrored stream in pixels needs its frame size");
    const bool all_missing = std::ranges::all_of(recording.keypoints, is_missing, &Keypoint::get_valid_point);
    JointArray joints = all_missing ? make_missing_joints(1, skeleton_->joints())
                                    : extract_joints(std::move(recording), *skeleton_, units_, format_);
    if (extended) evidence_ = std::move(*extended);
    return joints;
  }

 private:
  static constexpr Index kFirstFrames = 16, kMaxSampleFrames = 64;

  struct Evidence {
    Dimensions frame_shape{};
    Index frame_count = 0;
    std::vector<float> values{};
    std::set<Index> value_counts{};  ///< tells frames with different sets of lost points apart
    SourceFormat source{};
  };

  /// Returns nothing if `frame` adds no evidence.
  std::optional<Evidence> extend_evidence(const ArrayView& frame) const {
    const Index value_count = detail::count_informative_values(frame.rows(), 0);
    const bool has_same_shape = frame.shape() == evidence_.frame_shape;
    if (has_same_shape && evidence_.frame_count >= kFirstFrames &&
        (evidence_.value_counts.contains(value_count) || evidence_.frame_count >= kMaxSampleFrames))
      return std::nullopt;
    Evidence evidence = has_same_shape ? evidence_ : Evidence{frame.shape()};
    evidence.values.append_range(frame.values());
    evidence.value_counts.insert(value_count);
    Dimensions shape = frame.shape();
    shape[0] = ++evidence.frame_count;
    const FrameLimit limit(kMaxSampleFrames);
    const ArrayView sample(evidence.values, shape);
    // A change needs clear evidence, and the first few frames are too few to call a channel ambiguous.
    ClipFormat format = format_;
    if (has_same_shape && format.usual.layout != evidence.source.arrangement.value.layout)
      format.usual = {evidence.source.arrangement.value.layout, "", format.usual.axes};
    if (!has_same_shape && !format.own)
      format.usual.layout = infer_layout(sample, format.layout, format.usual.layout).value.layout;
    if (evidence.frame_count < kFirstFrames && format.usual.channels.size() != 3)
      format.usual.channels = "xyc";
    evidence.source = from_array(sample, format).source;
    return evidence;
  }

  const Skeleton* skeleton_;
  Units units_;
  ClipFormat format_;
  Evidence evidence_;
};

}  // namespace kinegraph
