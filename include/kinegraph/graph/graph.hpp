#pragma once

#include <vector>

#include "kinegraph/core/error.hpp"
#include "kinegraph/core/index.hpp"

namespace kinegraph {

/// Graphs ignore an edge's direction. Bones use it: they point from parent to child.
struct Edge {
  Index from = 0, to = 0;
  bool operator==(const Edge&) const = default;
};

struct Graph {
  /// Hop distances and adjacency matrices are dense, so their size is quadratic in the vertex count.
  static constexpr Index kMaxVertices = 1024;

  Index vertices = 0;
  std::vector<Edge> edges;

  bool operator==(const Graph&) const = default;

  void check() const;
};

/// The graph of SLR-Net's bone stream. Each edge of `joints` becomes a vertex, adjacent to its parent bone.
/// Bones that start at the same root have no parent, and are adjacent to each other.
Graph make_bone_graph(const Graph& joints);

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/graph/graph-inl.hpp"
#endif
