#pragma once

// Arrays whose axes are not [frames, points, channels] or [frames, values].

#include <string_view>

#include "kinegraph/keypoints/layout_inference.hpp"
#include "kinegraph/keypoints/person_tracker.hpp"
#include "kinegraph/keypoints/source_points.hpp"

namespace kinegraph {

inline bool has_standard_axes(const Dimensions& shape) {
  return shape.size() == 3 ? shape[2] >= 2 && shape[2] <= 4 : shape.size() == 2 && shape[1] > 4;
}

namespace detail {

/// An array read under one convention. Its letters name the axes: T for time, M for people, V for points,
/// C for channels, and K for the values of all points.
class ArrayAxes {
 public:
  ArrayAxes(std::span<const float> values, std::span<const Index> shape, std::string_view convention)
      : values_(values) {
    for (Index axis = std::ssize(shape) - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
      const char letter = convention[axis];
      (letter == 'T'   ? time_
       : letter == 'M' ? people_
       : letter == 'C' ? channels_
                       : points_) = Axis{shape[axis], stride};
    }
    is_flat_ = convention.contains('K');
  }

  bool is_feasible() const {
    constexpr Index kMaxPeopleOnAxis = 32;
    return (is_flat_ || (channels_.size >= 2 && channels_.size <= 4)) && people_.size <= kMaxPeopleOnAxis &&
           time_.size <= FrameLimit::get_max_frame_count() && time_.size * people_.size <= kMaxDetections;
  }

  /// The mean change from one frame to the next. It is lowest when T really is time.
  double compute_roughness() const {
    if (time_.size == 1) return people_.size == 1 ? 0 : INFINITY;
    double sum = 0, count = 1;
    for (Index i = 0; i + time_.stride < std::ssize(values_); ++i) {
      const float change = std::abs(values_[i + time_.stride] - values_[i]);
      if (std::isnan(change) || i / time_.stride % time_.size == time_.size - 1) continue;
      sum += change;
      ++count;
    }
    return sum / count;
  }

  /// Clips of one signer, stacked on the first axis, stand in the same position, and people do not.
  bool has_coinciding_people() const {
    if (people_.size == 1 || people_.stride < time_.stride || is_flat_ || points_.size == kHandJoints)
      return false;
    double distance = 0, spread = 0;
    for (Index j = 1; j < points_.size; ++j) {
      const Point a = get_point(0, j), b = get_point(1, j);
      if (is_missing(a - b + get_point(0, 0)) || b == Point{}) continue;
      distance += length(a - b);
      spread += length(a - get_point(0, 0));
    }
    return distance < spread / 4;
  }

  SourcePoints arrange() const {
    // Two "people" of 21 points are two hands.
    const Index hand_count = people_.size == 2 && points_.size % kHandJoints == 0 &&
                                     points_.size <= (is_flat_ ? 4 : 1) * kHandJoints
                                 ? 2
                                 : 1;
    Dimensions shape{time_.size * people_.size / hand_count, points_.size * hand_count};
    if (!is_flat_) shape.push_back(channels_.size);
    SourcePoints result{allocate_uninitialized<float>(shape)};
    float* out = result.values.data();
    for (Index t = 0; t < time_.size; ++t) {
      for (Index m = 0; m < people_.size; ++m) {
        if (people_.size > hand_count) result.frames.push_back(t);
        for (Index j = 0; j < points_.size; ++j) {
          for (Index c = 0; c < channels_.size; ++c) *out++ = get_value(t, m, j, c);
        }
      }
    }
    return result;
  }

 private:
  struct Axis {
    Index size = 1, stride = 0;
  };

  float get_value(Index t, Index m, Index j, Index c) const {
    return values_[t * time_.stride + m * people_.stride + j * points_.stride + c * channels_.stride];
  }
  /// In the first frame.
  Point get_point(Index m, Index j) const { return {get_value(0, m, j, 0), get_value(0, m, j, 1)}; }

  std::span<const float> values_;
  Axis time_, people_, points_, channels_;
  bool is_flat_;
};

/// 2 if the points fit the skeleton or are plausible, 1 if only their number fits a layout, and else 0.
inline int rate_arrangement(const SourcePoints& points, const ClipFormat& format) {
  std::vector<LayoutCandidate> candidates;
  const Layout own = make_slot_range(format.own ? format.own->joints() : 0, 0);
  if (format.own) add_candidates(get_dimensions(points.values), own, format.own->dimensions, candidates);
  try {
    return !candidates.empty() || infer_layout(points.values, format.layout, "").weight > 0 ? 2 : 1;
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace detail

/// Reads an array with an axis of people, as pyskl and rtmlib save, with the channels first, as ST-GCN saves,
/// or of one frame.
inline SourcePoints arrange_axes(const ArrayView& array, const ClipFormat& format) {
  std::span<const Index> shape = array.shape();
  if (shape.size() == 5 && shape[0] == 1) shape = shape.subspan(1);  // a batch of one clip
  std::optional<detail::ArrayAxes> best;
  std::pair<int, double> best_score{-1, 0};
  for (const std::string_view convention : {"VC", "TCV", "CTV", "TMK", "MTK", "TMVC", "MTVC", "CTVM"}) {
    if (convention.size() != shape.size()) continue;
    const detail::ArrayAxes axes(array.values(), shape, convention);
    if (!axes.is_feasible()) continue;
    const std::pair score{detail::rate_arrangement(axes.arrange(), format), -axes.compute_roughness()};
    if (score > best_score) std::tie(best, best_score) = std::pair(axes, score);
  }
  // With four axes, the error about the points says more than one about the shape.
  require(best && (best_score.first > 0 || shape.size() == 4),
          "the shape is {}, expected [frames, joints, 2 to 4] or [frames, values], with or without an axis "
          "of people",
          format_shape(array.shape()));
  require(!best->has_coinciding_people(),
          "the shape is {}, and the first axis seems to hold several clips, expected the people of one; save "
          "each "
          "clip to its own file",
          format_shape(array.shape()));
  return best->arrange();
}

}  // namespace kinegraph
