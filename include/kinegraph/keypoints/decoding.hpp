#pragma once

// From the values of any parser to a recording. Each step first infers its field of the `SourceFormat`,
// unless that is resolved already, and then applies it.

#include "kinegraph/keypoints/array_axes.hpp"
#include "kinegraph/keypoints/axes.hpp"
#include "kinegraph/keypoints/channel_inference.hpp"
#include "kinegraph/keypoints/hand_pairing.hpp"
#include "kinegraph/keypoints/missing_marker.hpp"
#include "kinegraph/keypoints/timestamps.hpp"

namespace kinegraph {
namespace detail {

class PointDecoder {
 public:
  /// `values` stands for `points.values`, so that a caller's array is not copied.
  PointDecoder(const ArrayView& values, const SourcePoints& points, const ClipFormat& format,
               const SourceFormat* resolved)
      : values_(values),
        points_(points),
        format_(format),
        is_resolved_(resolved != nullptr),
        source_(is_resolved_ ? *resolved : SourceFormat{}) {}

  Recording decode() {
    format_.check();
    require_in_range("the number of frames", values_.shape()[0], 1,
                     points_.frames.empty() ? FrameLimit::get_max_frame_count() : kMaxDetections);
    if (!is_resolved_) source_.arrangement = choose_arrangement();
    Recording recording;
    Detections detections = gather_detections(recording);
    if (!is_resolved_) infer_missing_marker(detections, format_, source_);
    remove_lost_points(detections, source_);
    if (!is_resolved_) infer_channels(detections, recording.skeleton.dimensions);
    apply_confidences(detections, source_);
    const std::vector<double> times = extract_signer(std::move(detections), recording);

    recording.source = source_;
    recording.frame_size = points_.frame_size;
    if (!is_resolved_) {
      recording.source.units =
          format_.units.empty()
              ? recording.infer_units()
              : Finding<Units>{format_.units == "other" ? "" : format_.units, kStatedByUser};
      recording.source.axes = infer_axes(recording, format_);
      infer_frame_rate(recording, points_.fps, times, format_);
    }
    convert_axes(recording, format_.frame_size.known() ? format_.frame_size : points_.frame_size);
    return recording;
  }

 private:
  /// Whether unnamed points are the joints of the user's own skeleton, in its order.
  bool has_own_order() const {
    return format_.own && !points_.layout && points_.default_layout.empty() &&
           !std::ranges::contains(list_body_skeletons(), *format_.own);
  }

  Finding<Arrangement> choose_arrangement() const {
    const Dimensions& shape = values_.shape();
    if (points_.layout)
      return {{points_.layout->name, points_.layout->points(), shape.back(), shape.back()},
              "the file names its points"};
    if (!has_own_order()) {
      const std::string& preferred = !points_.default_layout.empty()               ? points_.default_layout
                                     : format_.own && format_.usual.layout.empty() ? format_.own->name
                                                                                   : format_.usual.layout;
      return infer_layout(values_, format_.layout, preferred);
    }
    const Skeleton& own = *format_.own;
    const Layout layout = make_slot_range(own.joints(), 0);
    std::vector<LayoutCandidate> candidates;
    add_candidates(shape, layout, own.dimensions, candidates);
    require(!candidates.empty(),
            "the shape is {}, expected [frames, {}, {}] for {}, with or without a confidence",
            format_shape(shape), own.joints(), own.dimensions, own.name);
    return {{own.name, own.joints(), candidates[0].width, candidates[0].width},
            "the joints of the given skeleton"};
  }

  Layout get_layout() const {
    const Arrangement& arrangement = source_.arrangement.value;
    if (points_.layout) return *points_.layout;
    if (has_own_order()) return make_slot_range(arrangement.point_count, 0);
    return *std::ranges::find_if(get_layouts(), [&](const Layout& layout) {
      return layout.points() == arrangement.point_count && layout.name == arrangement.layout;
    });
  }

  /// Also sets the skeleton of `recording`.
  Detections gather_detections(Recording& recording) const {
    Layout layout = get_layout();
    // A body in three dimensions is not a part of slr52.
    const Skeleton* own = format_.own                        ? &*format_.own
                          : get_dimension_count(layout) == 3 ? layout.body_skeleton
                                                             : nullptr;
    const bool indexes_own = has_own_order() || (points_.layout && layout.body_skeleton == nullptr);
    if (own != nullptr && !indexes_own) layout = map_to_skeleton(std::move(layout), *own);
    recording.skeleton = own != nullptr ? *own : infer_skeleton(layout.slots);
    recording.joints = own != nullptr ? own->joints() : slot::kWrists;
    recording.has_inferred_layout =
        !points_.layout && points_.default_layout.empty() && format_.layout.empty();
    recording.has_hands = own == nullptr && std::ranges::any_of(layout.slots, [](Index i) {
                            return i >= slot::kHands && i < slot::kWrists;
                          });

    const Arrangement& arrangement = source_.arrangement.value;
    const Index dimensions = recording.skeleton.dimensions;
    require(dimensions == 2 || (arrangement.body_width > 2 && points_.channels != "xyc"),
            "the points have no z, expected three dimensions for {}", recording.skeleton.name);
    const Matrix<const float> rows = values_.rows();
    Detections detections{own != nullptr ? own->joints() : slot::kCount, own == nullptr};
    require_in_range("the number of points", std::int64_t{rows.rows} * detections.slot_count, 1,
                     std::int64_t{kMaxDetections} * slot::kCount);
    detections.keypoints.resize(rows.rows * detections.slot_count);
    const PointGatherer gatherer(layout, arrangement.body_width, arrangement.width, dimensions);
    for (Index row = 0; row < rows.rows; ++row)
      gatherer.gather_row(rows, row, detections.get_row(row).data(), detections.counts);
    return detections;
  }

  void infer_channels(const Detections& detections, Index dimensions) {
    const Index width = source_.arrangement.value.body_width;
    if (!points_.channels.empty()) {
      source_.channels = {points_.channels, kStatedByFile};
    } else if (width == 3 && dimensions == 2) {
      source_.channels = infer_third_channel(detections, format_, source_.arrangement.value.layout);
    } else {
      source_.channels = {std::string("xyzc", width), "from the number of channels"};
    }
    if (!source_.channels.value.ends_with('c')) return;
    source_.has_confidence =
        points_.has_strict_confidence ? std::array{true, true} : find_parts_with_confidence(detections);
  }

  /// Fills `recording` with one person's keypoints, and returns each frame's timestamp, if there are any.
  std::vector<double> extract_signer(Detections detections, Recording& recording) const {
    std::vector<Index> frames = points_.frames, rows(detections.rows());
    std::ranges::iota(rows, 0);
    if (frames.empty()) frames = rows;
    const Range range = points_.frame_range.size() > 0
                            ? points_.frame_range
                            : Range{std::ranges::min(frames), std::ranges::max(frames) + 1};
    const Index frame_count = count_frames(range);
    for (Index& frame : frames) frame -= range.begin;
    std::vector<double> times(points_.times.empty() ? 0 : frame_count, kNaN);
    for (std::size_t row = 0; row < points_.times.size(); ++row) times[frames[row]] = points_.times[row];

    if (frames != rows || frame_count != detections.rows()) {
      std::vector<Index> counts(frame_count);
      const bool has_several = std::ranges::any_of(frames, [&](Index frame) { return ++counts[frame] > 1; });
      if (has_several && recording.skeleton == make_one_hand_skeleton()) {
        recording.skeleton = make_two_hands_skeleton();
        detections = pair_hands(detections, frames, frame_count);
      } else {
        detections = track_signer(detections, frames, frame_count, recording.skeleton);
      }
    }
    // A hand detector may find a second hand in the next clip.
    if (!points_.default_layout.empty() && recording.skeleton == make_one_hand_skeleton())
      recording.skeleton = make_two_hands_skeleton();
    for (Index t = 0; t < frame_count && detections.is_pose; ++t) {
      infer_derived_joints(detections.get_row(t));
      if (t > 0)
        std::ranges::copy(detections.get_row(t).first(slot::kWrists),
                          &detections.keypoints[t * slot::kWrists]);
    }
    recording.keypoints = std::move(detections.keypoints);
    recording.keypoints.resize(frame_count * recording.joints);
    return times;
  }

  Detections track_signer(const Detections& people, const std::vector<Index>& frames, Index frame_count,
                          const Skeleton& skeleton) const {
    std::vector<Index> wrists =
        people.is_pose ? std::vector{slot::kWrists, slot::kWrists + 1} : skeleton.wrists;
    for (Index j = 0; j < std::ssize(skeleton.names); ++j) {
      if (skeleton.wrists.empty() && skeleton.names[j].ends_with("wrist")) wrists.push_back(j);
    }
    PersonTracker tracker(people, std::move(wrists));
    for (Index row = 0; row < people.rows(); ++row)
      tracker.add(row, frames[row],
                  points_.people.empty() ? std::nullopt : std::optional(points_.people[row]));
    require_in_range("the number of points", std::int64_t{frame_count} * people.slot_count, 1,
                     kMaxFrames * slot::kCount);
    Detections signer{people.slot_count, people.is_pose,
                      std::vector<Keypoint>(frame_count * people.slot_count)};
    for (Index t = 0; const Index row : tracker.select_signer(frame_count)) {
      if (row >= 0) std::ranges::copy(people.get_row(row), signer.get_row(t).begin());
      ++t;
    }
    return signer;
  }

  const ArrayView& values_;
  const SourcePoints& points_;
  const ClipFormat& format_;
  bool is_resolved_;
  SourceFormat source_;
};

}  // namespace detail

inline Recording decode_points(const SourcePoints& points, const ClipFormat& format = {}) {
  return detail::PointDecoder(points.values, points, format, nullptr).decode();
}

/// Decodes a tracker's array. A stream passes the format that it has `resolved` from earlier frames.
inline Recording from_array(const ArrayView& array, const ClipFormat& format = {},
                            const SourceFormat* resolved = nullptr) {
  if (!has_standard_axes(array.shape())) return decode_points(arrange_axes(array, format), format);
  static const SourcePoints nothing_stated{};
  return detail::PointDecoder(array, nothing_stated, format, resolved).decode();
}

}  // namespace kinegraph
