#pragma once

#include "kinegraph/graph/graph.hpp"

namespace kinegraph {

KINEGRAPH_LINKAGE void Graph::check() const {
  require_in_range("the number of joints", vertices, 1, kMaxVertices);
  for (const auto [from, to] : edges) {
    require(from != to && from >= 0 && to >= 0 && from < vertices && to < vertices,
            "the edge ({}, {}) must connect two different joints from 0 to {}", from, to, vertices - 1);
  }
}

KINEGRAPH_LINKAGE Graph make_bone_graph(const Graph& joints) {
  const auto& bones = joints.edges;
  Graph graph{std::ssize(bones), {}};
  std::vector<bool> is_root(joints.vertices, true);
  for (const Edge bone : bones) is_root[bone.to] = false;
  for (Index a = 0; a < graph.vertices; ++a) {
    for (Index b = 0; b < graph.vertices; ++b) {
      const bool siblings_at_root = a < b && bones[a].from == bones[b].from && is_root[bones[a].from];
      if (bones[a].to == bones[b].from || siblings_at_root) graph.edges.push_back({a, b});
    }
  }
  return graph;
}

}  // namespace kinegraph
