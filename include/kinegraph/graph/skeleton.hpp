#pragma once

#include <string>
#include <vector>

#include "kinegraph/graph/graph.hpp"

namespace kinegraph {

/// A graph of joints and bones, with the landmarks that preprocessing needs. Only the graph is required.
struct Skeleton {
  std::string name;
  Graph graph;
  std::vector<Edge> mirror_pairs{};  ///< left and right joints, which mirroring swaps
  std::vector<Index> wrists{};       ///< each is the root of a hand
  std::vector<Index> torso{};        ///< neck, left shoulder, right shoulder; or empty
  std::vector<std::string> names{};  ///< of the joints; or empty
  Index dimensions = 2;

  bool operator==(const Skeleton&) const = default;

  void visit(this auto& self, auto&& f) {
    f("name", self.name);
    f("joints", self.graph.vertices);
    f("bones", self.graph.edges);
    f("mirror_pairs", self.mirror_pairs);
    f("wrists", self.wrists);
    f("torso", self.torso);
    f("names", self.names);
    f("dimensions", self.dimensions);
  }

  void set_frozen_defaults() { *this = {.name = "", .graph = {}, .dimensions = 2}; }

  Index joints() const { return graph.vertices; }
  bool is_wrist(Index joint) const;

  /// Returns each joint's parent: the start of the first bone that ends at it. A root is its own parent.
  std::vector<Index> find_parents() const;
  /// Returns all joints, each after its parent.
  std::vector<Index> sort_topologically() const;
  /// Returns the root of each joint's body part: the wrist for a hand, else the root of the tree.
  std::vector<Index> find_part_roots() const;

  void check() const;
};

/// A wrist, then four joints for each finger from thumb to little finger, as in OpenPose and MediaPipe.
inline constexpr Index kHandJoints = 21;

/// The papers' skeleton: 0 nose, 1-2 eyes, 3-4 ears, 5 neck, 6-7 shoulders, 8-9 elbows (left first),
/// 10-30 left hand, 31-51 right hand.
Skeleton slr52();
Skeleton make_two_hands_skeleton();
Skeleton make_one_hand_skeleton();
std::vector<Skeleton> list_built_in_skeletons();
bool is_two_hands(const Skeleton& skeleton);
bool is_built_in(const Skeleton& skeleton);

/// The placeholder that a model file stores for a model with only an RGB view. Its samples have no joints.
Skeleton make_absent_skeleton();
bool is_absent(const Skeleton& skeleton);

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/graph/skeleton-inl.hpp"
#endif
