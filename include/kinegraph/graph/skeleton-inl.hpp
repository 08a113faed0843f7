#pragma once

#include <algorithm>
#include <numeric>

#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph {

KINEGRAPH_LINKAGE std::vector<Index> Skeleton::find_parents() const {
  std::vector<Index> parent(joints());
  std::ranges::iota(parent, 0);
  const auto find_root = [&](Index joint) {
    while (parent[joint] != joint) joint = parent[joint];
    return joint;
  };
  for (const auto [from, to] : graph.edges) {
    if (parent[to] == to && find_root(from) != to)
      parent[to] = from;  // an edge that would create a cycle is skipped
  }
  return parent;
}

KINEGRAPH_LINKAGE std::vector<Index> Skeleton::sort_topologically() const {
  const auto parent = find_parents();
  std::vector<Index> order;
  for (Index joint = 0; joint < joints(); ++joint) {
    if (parent[joint] == joint) order.push_back(joint);
  }
  for (std::size_t queue_head = 0; queue_head < order.size(); ++queue_head) {
    for (Index child = 0; child < joints(); ++child) {
      if (parent[child] == order[queue_head] && child != order[queue_head]) order.push_back(child);
    }
  }
  return order;
}

KINEGRAPH_LINKAGE bool Skeleton::is_wrist(Index joint) const { return std::ranges::contains(wrists, joint); }

KINEGRAPH_LINKAGE std::vector<Index> Skeleton::find_part_roots() const {
  const auto parent = find_parents();
  std::vector<Index> roots;
  for (Index joint = 0; joint < joints(); ++joint) {
    Index root = joint;
    while (!is_wrist(root) && parent[root] != root) root = parent[root];
    roots.push_back(root);
  }
  return roots;
}

KINEGRAPH_LINKAGE void Skeleton::check() const {
  graph.check();
  Graph{joints(), mirror_pairs}.check();
  require_in_range("dimensions", dimensions, 2, 3);
  require(names.empty() || std::ssize(names) == joints(), "names has {} entries, expected {}, one per joint",
          names.size(), joints());
  require(torso.empty() || torso.size() == 3, "torso has {} joints, expected 3: the neck and both shoulders",
          torso.size());
  for (const Index joint : torso) require_in_range("torso joint index", joint, 0, joints() - 1);
  for (const Index joint : wrists) require_in_range("wrist joint index", joint, 0, joints() - 1);
}

namespace detail {

inline void add_hands(Skeleton& skeleton, Index hand_count) {
  for (Index hand = 0; hand < hand_count; ++hand) {
    const Index wrist = skeleton.graph.vertices;
    skeleton.graph.vertices += kHandJoints;
    skeleton.wrists.push_back(wrist);
    for (Index j = 1; j < kHandJoints; ++j) {
      skeleton.graph.edges.push_back({wrist + (j % 4 == 1 ? 0 : j - 1), wrist + j});
    }
  }
  for (Index j = 0; hand_count == 2 && j < kHandJoints; ++j) {
    skeleton.mirror_pairs.push_back({skeleton.wrists[0] + j, skeleton.wrists[1] + j});
  }
}

}  // namespace detail

KINEGRAPH_LINKAGE Skeleton slr52() {
  Skeleton skeleton{
      .name = "slr52",
      .graph = {10,
                {{5, 0}, {0, 1}, {0, 2}, {1, 3}, {2, 4}, {5, 6}, {5, 7}, {6, 8}, {7, 9}, {8, 10}, {9, 31}}},
      .mirror_pairs = {{1, 2}, {3, 4}, {6, 7}, {8, 9}},
      .torso = {5, 6, 7}};
  detail::add_hands(skeleton, 2);
  return skeleton;
}

KINEGRAPH_LINKAGE Skeleton make_two_hands_skeleton() {
  Skeleton skeleton{"hands42", {}};
  detail::add_hands(skeleton, 2);
  return skeleton;
}

KINEGRAPH_LINKAGE Skeleton make_one_hand_skeleton() {
  Skeleton skeleton{"hand21", {}};
  detail::add_hands(skeleton, 1);
  return skeleton;
}

KINEGRAPH_LINKAGE bool is_two_hands(const Skeleton& skeleton) {
  static const Skeleton hands = make_two_hands_skeleton();
  return skeleton == hands;
}

KINEGRAPH_LINKAGE std::vector<Skeleton> list_built_in_skeletons() {
  return {slr52(), make_two_hands_skeleton(), make_one_hand_skeleton()};
}

KINEGRAPH_LINKAGE bool is_built_in(const Skeleton& skeleton) {
  static const auto built_in_skeletons = list_built_in_skeletons();
  return std::ranges::contains(built_in_skeletons, skeleton);
}

KINEGRAPH_LINKAGE Skeleton make_absent_skeleton() { return {"none", {1, {}}}; }

KINEGRAPH_LINKAGE bool is_absent(const Skeleton& skeleton) { return skeleton == make_absent_skeleton(); }

}  // namespace kinegraph
