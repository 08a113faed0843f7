#pragma once

// The points of a source in slot order, before lost points are removed and a signer is chosen.

#include <span>
#include <utility>
#include <vector>

#include "kinegraph/core/matrix.hpp"
#include "kinegraph/keypoints/layout.hpp"

namespace kinegraph {

/// What the points of a source hold, so that a pass that would find nothing can be skipped.
struct PointCounts {
  Index present = 0;   ///< neither NaN nor (0, 0)
  Index zero = 0;      ///< (0, 0)
  Index negative = 0;  ///< x or y is
  Index suspect = 0;   ///< may be a marker: both are negative, or they are equal and repeat
  /// The largest sum of absolute coordinates, of the points whose x and y differ, and of the others.
  float max_magnitude = 0, max_diagonal_magnitude = 0;
  float last_diagonal = 0;

  void add(Point point) {
    const float magnitude = std::abs(point.x) + std::abs(point.y) + std::abs(point.z);
    ++(magnitude > 0 ? present : zero);
    negative += std::min(point.x, point.y) < 0 ? 1 : 0;
    suspect += std::max(point.x, point.y) < 0 ? 1 : 0;
    if (point.x != point.y) {
      max_magnitude = std::max(max_magnitude, magnitude);
    } else if (point.x != 0) {
      max_diagonal_magnitude = std::max(max_diagonal_magnitude, magnitude);
      suspect += std::exchange(last_diagonal, point.x) == point.x ? 1 : 0;
    }
  }
};

/// [rows, slots]. At first a keypoint's `confidence` is its last channel, whatever that means, or 1 without
/// one.
struct Detections {
  Index slot_count = 0;
  bool is_pose = true;  ///< a row is a `PoseKeypoints`, and not the joints of `ClipFormat::own`
  std::vector<Keypoint> keypoints{};
  PointCounts counts{};

  Index rows() const { return std::ssize(keypoints) / slot_count; }
  auto get_row(this auto& self, Index row) {
    return std::span(self.keypoints.data() + row * self.slot_count, self.slot_count);
  }
  /// 1 for a slot of a hand, else 0.
  std::size_t get_part(Index slot_index) const {
    return is_pose && slot_index >= slot::kHands && slot_index < slot::kWrists ? 1 : 0;
  }
};

/// Copies the points of `layout` from rows of values to their slots.
class PointGatherer {
 public:
  PointGatherer(const Layout& layout, Index body_width, Index width, Index dimensions)
      : dimensions_(dimensions) {
    sources_.reserve(slot::kCount);
    for (Index j = 0, offset = 0; j < layout.points(); ++j) {
      const Index point_width = j >= layout.body.begin && j < layout.body.end ? body_width : width;
      // Beside a body with a visibility, the third channel of the other points is a depth.
      const bool has_extra_channel = point_width > dimensions && point_width >= body_width;
      if (layout.slots[j] != slot::kNone)
        sources_.push_back({layout.slots[j], offset, has_extra_channel ? offset + point_width - 1 : 0});
      offset += point_width;
    }
  }

  /// A point with a NaN coordinate leaves its slot as it is.
  void gather_row(Matrix<const float> values, Index row, Keypoint* slots, PointCounts& counts) const {
    Index ordinary_count = 0;
    float max_magnitude = counts.max_magnitude;
    for (const Source& source : sources_) {
      const float x = values(row, source.x), y = values(row, source.x + 1),
                  z = dimensions_ == 3 ? values(row, source.x + 2) : 0;
      if (std::isunordered(x, y) || std::isnan(z)) continue;
      slots[source.slot] = {{x, y, z}, source.extra > 0 ? values(row, source.extra) : 1};
      if (std::min(x, y) > 0 && x != y && z == 0) [[likely]] {
        ++ordinary_count;
        max_magnitude = std::max(x + y, max_magnitude);
      } else {
        counts.add({x, y, z});
      }
    }
    counts.present += ordinary_count;
    counts.max_magnitude = std::max(counts.max_magnitude, max_magnitude);
  }

 private:
  struct Source {
    Index slot, x, extra;  ///< the columns of x and of the extra channel, which is 0 if there is none
  };

  Index dimensions_;
  std::vector<Source> sources_;
};

}  // namespace kinegraph
