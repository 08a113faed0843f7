#pragma once

#include <functional>
#include <span>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph {

/// Exchanges the left and right joints of one frame.
template <class Joint>
void swap_sides(Joint* frame, std::span<const Edge> mirror_pairs) {
  for (const auto [left, right] : mirror_pairs) std::swap(frame[left], frame[right]);
}

/// Reflects [frames, joint_count] joints about x = `axis`, and exchanges left and right. `get_point` projects
/// a joint to its `Point`.
template <class Joint, class Projection = std::identity>
void mirror_frames(std::span<Joint> joints, Index joint_count, std::span<const Edge> mirror_pairs, float axis,
                   Projection get_point = {}) {
  for (Joint& joint : joints) {
    Point& point = std::invoke(get_point, joint);
    point.x = 2 * axis - point.x;
  }
  for (Index first = 0; first < std::ssize(joints); first += joint_count)
    swap_sides(&joints[first], mirror_pairs);
}

inline void mirror_joints(JointArray& joints, const Skeleton& skeleton, Point centre = {}) {
  mirror_frames(as_span(joints), get_joint_count(joints), skeleton.mirror_pairs, centre.x);
}

}  // namespace kinegraph
