#pragma once

// Drawings of skeletons and their graphs. Like all of draw/, each function returns the text of an SVG file.

#include <numbers>

#include "kinegraph/draw/heat_map.hpp"
#include "kinegraph/graph/adjacency.hpp"
#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph::draw {

/// A radial tree layout in which no joints overlap. Each bone gets an angular sector proportional to its
/// number of leaves. A torso is drawn upright, with the hands raised.
inline std::vector<Point> compute_radial_layout(const Skeleton& skeleton) {
  constexpr double kPi = std::numbers::pi;
  const auto parents = skeleton.find_parents(), order = skeleton.sort_topologically();
  std::vector<double> leaf_counts(order.size()), sector_widths(order.size()), next_angles(order.size());
  for (std::size_t i = order.size(); i-- > 0;) {
    const Index joint = order[i];
    leaf_counts[joint] = std::max(leaf_counts[joint], 1.0);
    if (parents[joint] != joint) leaf_counts[parents[joint]] += leaf_counts[joint];
  }
  std::vector<Point> pose(order.size());
  const std::vector<Point> body{{0, -2}, {0.7F, -2.9F}, {-0.7F, -2.9F}, {1.6F, -2.5F}, {-1.6F, -2.5F},
                                {0, 0},  {2.6F, 0},     {-2.6F, 0},     {4.4F, 3.4F},  {-4.4F, 3.4F}};
  const bool is_slr52 = skeleton == slr52();
  for (float root_x = 0; const Index j : order) {
    const Index parent = parents[j];
    if (is_slr52 && j < std::ssize(body)) {
      pose[j] = body[j];
    } else if (parent == j || (is_slr52 && skeleton.is_wrist(j))) {
      const float side = is_slr52 && pose[parent].x < 0 ? -1 : 1;
      pose[j] = is_slr52 ? Point(7 * side, 0.6F) : Point(root_x -= 9, 0);
      sector_widths[j] = (skeleton.is_wrist(j) ? 0.75 : 2) * kPi * side;
      next_angles[j] = -kPi / 2 - sector_widths[j] / 2;
    } else {
      sector_widths[j] = sector_widths[parent] * leaf_counts[j] / leaf_counts[parent];
      next_angles[j] = std::exchange(next_angles[parent], next_angles[parent] + sector_widths[j]);
      pose[j] = pose[parent] + make_polar_point(skeleton.is_wrist(parent) ? 1.7 : 0.9,
                                                next_angles[j] + sector_widths[j] / 2);
    }
  }
  return pose;
}

/// Scales points into a box, keeping their proportions.
inline void fit_to_box(std::span<Point> points, Point corner, Point size) {
  Point low(INFINITY, INFINITY), high = low * -1;
  for (const Point p : points) {
    low = {std::fmin(low.x, p.x), std::fmin(low.y, p.y)};
    high = {std::fmax(high.x, p.x), std::fmax(high.y, p.y)};
  }
  const float scale = 1 / std::max({(high.x - low.x) / size.x, (high.y - low.y) / size.y, 1e-20F});
  for (Point& p : points) p = (p - low) * scale + corner;
}

/// Draws the joints in `colours`, with optional `labels`.
inline void draw_joints(Svg& svg, const Skeleton& skeleton, Point corner, Point size,
                        const std::vector<std::string>& colours,
                        const std::vector<std::string>& labels = {}) {
  auto pose = compute_radial_layout(skeleton);
  fit_to_box(pose, corner, size);
  for (const auto [from, to] : skeleton.graph.edges) svg.draw_polyline({pose[from], pose[to]}, "#999");
  for (Index j = 0; j < skeleton.joints(); ++j) {
    svg.draw_circle(pose[j], labels.empty() ? 7.0F : 9.0F, colours[j]);
    if (!labels.empty()) svg.draw_text(pose[j] + Point(0, 4), labels[j], Svg::Anchor::middle, 11, "white");
  }
}

/// A joint, and those that are 1 to `hops` bones from it.
inline std::string neighbours(const Skeleton& skeleton, Index joint, Index hops) {
  require_in_range("the joint", joint, 0, skeleton.joints() - 1);
  const Eigen::MatrixXi distances = hop_distances(skeleton.graph);
  std::vector<std::string> colours, labels;
  for (const int k : distances.col(joint)) {
    const bool is_neighbour = k > 0 && k <= hops;
    colours.push_back(k == 0         ? kOrange
                      : is_neighbour ? get_heat_colour(1 - 0.5 * (k - 1) / static_cast<double>(hops))
                                     : "white");
    labels.push_back(is_neighbour ? text(k) : "");
  }
  Svg svg(std::format("Joint {} of {}, and its neighbours up to {} hops away",
                      skeleton.names.empty() ? text(joint) : skeleton.names[joint], skeleton.name, hops));
  draw_joints(svg, skeleton, {30, 60},
              Point(640, 400) * std::min(1.0F, static_cast<float>(skeleton.joints()) / 12), colours, labels);
  return svg.finish();
}

/// The k-hop graph before and after normalisation; with a `window` of frames, its block graph.
inline std::string adjacency(const Skeleton& skeleton, int k, Index window = 1) {
  require_in_range("the side of the matrix", skeleton.joints() * window, 1, 1024);
  const Eigen::MatrixXd a = window_adjacency(k_hop_adjacency(hop_distances(skeleton.graph), k), window);
  const auto names = window == 1 ? skeleton.names : std::vector<std::string>{};
  return heat_maps(std::format("The {}-hop graph of {}{}", k, skeleton.name,
                               window > 1 ? std::format(", over a window of {} frames", window) : ""),
                   {{"A + I", a, names, names}, {"normalised", normalised(a), names, names}});
}

/// An animation of `sample`. A long clip is subsampled, and keeps its duration.
inline std::string animated(const Sample& sample, const Skeleton& skeleton, const std::string& title,
                            double fps = 30) {
  const JointArray& joints = sample.joints;
  require(get_joint_count(joints) == skeleton.joints() && get_frame_count(joints) > 0,
          "a clip has {} joints, expected {}", get_joint_count(joints), skeleton.joints());
  std::vector<Point> points;
  for (Index t = 0; t < get_frame_count(joints); t += ceil_div(get_frame_count(joints), 900))
    points.insert(points.end(), &joints(t, 0), &joints(t, 0) + get_joint_count(joints));
  fit_to_box(points, {30, 50}, {420, 340});
  Svg svg(title);
  std::vector<std::string> paths;
  for (const Point* frame = points.data(); frame != points.data() + points.size();
       frame += get_joint_count(joints)) {
    std::string& path = paths.emplace_back("M0 0");
    for (const auto [from, to] : skeleton.graph.edges) {
      if (!is_missing(frame[from] - frame[to]))
        path += "M" + svg.format_point(frame[from]) + "L" + svg.format_point(frame[to]);
    }
  }
  svg.draw_animation(paths, static_cast<double>(get_frame_count(joints)) / fps, kBlue);
  return svg.finish();
}

}  // namespace kinegraph::draw
