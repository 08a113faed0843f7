#pragma once

#include "kinegraph/keypoints/person_tracker.hpp"
#include "kinegraph/keypoints/source_points.hpp"

namespace kinegraph::formats {

/// Builds the `SourcePoints` of a file that lists the people of each frame. Frame numbers may have gaps and
/// any order.
class RowCollector {
 public:
  /// Extends the clip to include frame `number`, even if that frame has no detection.
  void add_frame(Index number) {
    range_ = range_.size() == 0 ? Range{number, number + 1}
                                : Range{std::min(range_.begin, number), std::max(range_.end, number + 1)};
    count_frames(range_);
  }

  /// Every row has the same number of values.
  void add_row(Index frame, std::span<const float> values) {
    add_frame(frame);
    require(std::ssize(frames_) < kMaxDetections, "more than {} detections of people in all frames",
            kMaxDetections);
    frames_.push_back(frame);
    values_.append_range(values);
  }

  SourcePoints finish(Index channel_count) const {
    count_frames(range_);
    require(!frames_.empty(), "every point is missing");
    SourcePoints result{
        allocate_uninitialized<float>(
            {std::ssize(frames_), std::ssize(values_) / std::ssize(frames_) / channel_count, channel_count}),
        frames_, range_};
    std::ranges::copy(values_, result.values.data());
    return result;
  }

 private:
  Range range_;
  std::vector<Index> frames_;
  std::vector<float> values_;
};

}  // namespace kinegraph::formats
