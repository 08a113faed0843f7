#pragma once

// The matrices of section 3 of the SLR-Net paper.

#include <Eigen/Core>
#include <vector>

#include "kinegraph/graph/graph.hpp"

namespace kinegraph {

inline constexpr int kUnreachable = -1;

/// d(i, j): shortest path lengths in edges, by a breadth-first search from each vertex.
inline Eigen::MatrixXi hop_distances(const Graph& graph) {
  graph.check();
  std::vector<std::vector<Index>> neighbours(graph.vertices);
  for (const auto [from, to] : graph.edges) {
    neighbours[from].push_back(to);
    neighbours[to].push_back(from);
  }
  Eigen::MatrixXi hops = Eigen::MatrixXi::Constant(graph.vertices, graph.vertices, kUnreachable);
  for (Index source = 0; source < graph.vertices; ++source) {
    hops(source, source) = 0;
    std::vector<Index> queue{source};
    for (std::size_t head = 0; head < queue.size(); ++head) {
      for (const Index neighbour : neighbours[queue[head]]) {
        if (hops(neighbour, source) != kUnreachable) continue;
        hops(neighbour, source) = hops(queue[head], source) + 1;
        queue.push_back(neighbour);
      }
    }
  }
  return hops;
}

/// A_k + I: ones between vertices that are exactly k hops apart, and on the diagonal (equations 3 and 4).
inline Eigen::MatrixXd k_hop_adjacency(const Eigen::MatrixXi& hops, int k) {
  return (hops.array() == k || hops.array() == 0).cast<double>();
}

/// D^-1/2 A D^-1/2, where D holds the row sums of A (equation 2).
inline Eigen::MatrixXd normalised(const Eigen::MatrixXd& adjacency) {
  const Eigen::VectorXd scale = adjacency.rowwise().sum().cwiseSqrt().cwiseInverse();
  return scale.asDiagonal() * adjacency * scale.asDiagonal();
}

/// The block adjacency of a window of frames: A tiled `window` x `window` times (equation 6).
/// Normalised, it equals a mean over the window followed by normalised(A), which is what the layers compute.
inline Eigen::MatrixXd window_adjacency(const Eigen::MatrixXd& adjacency, Index window) {
  return adjacency.replicate(window, window);
}

/// The normalised k-hop graphs for k = 1 to `scales`.
inline std::vector<Eigen::MatrixXd> multi_scale_adjacency(const Graph& graph, Index scales) {
  const Eigen::MatrixXi hops = hop_distances(graph);
  std::vector<Eigen::MatrixXd> graphs;
  for (int k = 1; k <= scales; ++k) graphs.push_back(normalised(k_hop_adjacency(hops, k)));
  return graphs;
}

/// ST-GCN's three neighbour partitions: the joint itself, its children, and its parents. Entry (i, j) is the
/// weight of joint j in the output of joint i. Rows are normalised to average over the partition.
inline std::vector<Eigen::MatrixXd> make_spatial_partitions(const Graph& graph) {
  graph.check();
  Eigen::MatrixXd children = Eigen::MatrixXd::Zero(graph.vertices, graph.vertices);
  for (const auto [parent, child] : graph.edges) children(parent, child) = 1;
  const auto normalise_rows = [](const Eigen::MatrixXd& subset) -> Eigen::MatrixXd {
    return subset.rowwise().sum().cwiseMax(1).cwiseInverse().asDiagonal() * subset;
  };
  return {Eigen::MatrixXd::Identity(graph.vertices, graph.vertices), normalise_rows(children),
          normalise_rows(children.transpose())};
}

}  // namespace kinegraph
