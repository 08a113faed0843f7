#pragma once

// Pose estimators list a frame's people in arbitrary order. Detections are associated into tracks by
// position, and the signer is the track that scores highest on size, duration and wrist motion.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <tuple>
#include <vector>

#include "kinegraph/keypoints/detections.hpp"
#include "kinegraph/keypoints/recording.hpp"

namespace kinegraph {

inline constexpr std::int32_t kMaxPeople = 100, kMaxDetections = 500'000;

/// Returns the number of frames in `range`, which it checks against the limit.
inline Index count_frames(Range range) {
  constexpr Index kMaxFrameNumber = std::numeric_limits<Index>::max() / 8 + 1;  // headroom for arithmetic
  require(range.size() > 0, "no frames, expected at least 1");
  require_in_range("a frame number", range.begin, 0, kMaxFrameNumber);
  require(range.size() <= FrameLimit::get_max_frame_count(),
          "frame numbers range from {} to {}, expected at most {} frames", range.begin, range.end - 1,
          FrameLimit::get_max_frame_count());
  return range.size();
}

/// Chooses the signer among the detections of one file.
class PersonTracker {
 public:
  /// `wrists` are the slots whose motion marks a signer.
  PersonTracker(const Detections& source, std::vector<Index> wrists)
      : source_(source), wrists_(std::move(wrists)) {}

  /// Adds a row of the source, in any order. `id` identifies its person, if the file does.
  void add(Index row, Index frame, std::optional<Index> id) {
    const auto person = source_.get_row(row);
    if (!std::ranges::all_of(person, is_missing, &Keypoint::point))
      detections_.push_back(
          {frame, row, id, person, Location(person, source_.is_pose ? slot::kElbows : source_.slot_count)});
  }

  /// Returns the signer's row in each of `frame_count` frames, or -1.
  std::vector<Index> select_signer(Index frame_count) {
    std::ranges::stable_sort(detections_, {}, &Detection::frame);
    std::vector<Track> tracks = make_tracks();
    std::ranges::stable_sort(tracks, std::greater{}, &Track::compute_score);
    // Merge a track into the signer's if they share no frame (a scene cut or fast motion split them), or if
    // they share only a few frames and coincide in those (a duplicate detection).
    std::vector<const Detection*> selected(frame_count);
    std::vector<Index> rows(frame_count, -1);
    for (const Track& track : tracks) {
      std::size_t overlap_count = 0, distant_count = 0;
      for (const Detection* detection : track.detections) {
        const Detection* other = selected[detection->frame];
        if (other == nullptr) continue;
        ++overlap_count;
        distant_count += detection->id != other->id ||
                                 detection->location.compute_distance(other->location) >= kMaxMatchDistance
                             ? 1
                             : 0;
      }
      if (distant_count > 0 || 4 * overlap_count > track.detections.size()) continue;
      for (const Detection* detection : track.detections) {
        if (selected[detection->frame] == nullptr)
          rows[detection->frame] = (selected[detection->frame] = detection)->row;
      }
    }
    return rows;
  }

 private:
  /// Maximum distance between two detections of one person, in units of `Location::size` (about a third of
  /// the shoulder width).
  static constexpr float kMaxMatchDistance = 3;

  /// The centroid and mean radius of the head and shoulders, or of all points if those are missing.
  struct Location {
    Point centre{};
    float size = 0;

    Location(std::span<const Keypoint> person, Index head_slot_count) {
      for (const Index count : {head_slot_count, std::ssize(person)}) {
        float weight = 0;
        for (Index j = 0; j < count; ++j) weight += person[j].confidence;
        for (Index j = 0; j < count; ++j) {
          if (person[j].confidence > 0) centre += person[j].point * (person[j].confidence / weight);
        }
        for (Index j = 0; j < count; ++j) {
          if (person[j].confidence > 0)
            size += length(person[j].point - centre) * (person[j].confidence / weight);
        }
        if (weight > 0) return;
      }
    }

    float compute_distance(Location other) const {
      return (length(centre - other.centre) + std::abs(size - other.size)) / std::max(size, other.size);
    }
  };

  struct Detection {
    Index frame, row;
    std::optional<Index> id;
    std::span<const Keypoint> person;
    Location location;
  };

  struct Track {
    std::vector<const Detection*> detections{};
    double size_sum = 0, wrist_motion = 0;

    void add(const Detection& next, std::span<const Index> wrists) {
      for (const Index wrist : detections.empty() ? std::span<const Index>() : wrists) {
        const auto get_wrist_offset = [&](const Detection& detection) {
          return detection.person[wrist].get_valid_point() - detection.location.centre;
        };
        const float displacement = length(get_wrist_offset(next) - get_wrist_offset(*detections.back()));
        if (!std::isnan(displacement))
          wrist_motion += std::min(displacement, next.location.size / 2);  // clamps tracking outliers
      }
      size_sum += next.location.size;
      detections.push_back(&next);
    }
    double compute_score() const { return size_sum + 20 * wrist_motion; }
  };

  std::vector<Track> make_tracks() const {
    std::vector<const Detection*> sorted_detections;
    sorted_detections.reserve(detections_.size());
    for (const Detection& detection : detections_) sorted_detections.push_back(&detection);

    std::vector<Track> tracks;
    std::vector<std::size_t> recent_tracks;
    for (auto first = sorted_detections.begin(), last = first; first != sorted_detections.end();
         first = last) {
      last = std::find_if(first, sorted_detections.end(),
                          [&](auto* detection) { return detection->frame != (*first)->frame; });
      require(last - first <= kMaxPeople, "frame {} has {} people, expected at most {}", (*first)->frame,
              last - first, kMaxPeople);
      associate_detections(tracks, recent_tracks, {first, last});
    }
    return tracks;
  }

  /// Greedily matches detections to recent tracks, nearest first. Unmatched detections start new tracks.
  void associate_detections(std::vector<Track>& tracks, std::vector<std::size_t>& recent_tracks,
                            std::span<const Detection*> people) const {
    const Index frame = people.front()->frame;

    std::vector<std::tuple<float, std::size_t, std::size_t>> candidates;
    for (std::size_t i = 0; i < people.size(); ++i) {
      for (const std::size_t track : recent_tracks) {
        const Detection& last = *tracks[track].detections.back();
        if (people[i]->id != last.id) continue;
        const float distance = last.id ? 0 : people[i]->location.compute_distance(last.location);
        // The stale track of a spurious detection must not win a match over an active track.
        const float stale_penalty = last.frame + 1 < frame ? 1 : 0;
        if (distance < kMaxMatchDistance) candidates.emplace_back(distance + stale_penalty, track, i);
      }
    }
    std::ranges::sort(candidates);
    for (const auto& [distance, track, i] : candidates) {
      if (people[i] != nullptr && tracks[track].detections.back()->frame < frame)
        tracks[track].add(*std::exchange(people[i], nullptr), wrists_);
    }
    for (const Detection* person : people) {
      if (person == nullptr) continue;
      recent_tracks.push_back(tracks.size());
      tracks.emplace_back().add(*person, wrists_);
    }
    if (std::ssize(recent_tracks) <= kMaxPeople) return;
    std::ranges::stable_sort(recent_tracks, std::greater{},
                             [&](std::size_t track) { return tracks[track].detections.back()->frame; });
    recent_tracks.resize(kMaxPeople);
  }

  const Detections& source_;
  std::vector<Index> wrists_;
  std::vector<Detection> detections_;
};

}  // namespace kinegraph
