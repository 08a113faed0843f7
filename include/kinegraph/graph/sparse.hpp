#pragma once

// Sparse adjacency matrices, for graphs of any size.

#include <Eigen/SparseCore>

#include "kinegraph/graph/graph.hpp"

namespace kinegraph {

template <class T>
using SparseMatrix = Eigen::SparseMatrix<T, Eigen::RowMajor>;

/// D^-1/2 (A + I) D^-1/2, as in adjacency.hpp. Duplicate and reversed edges count once.
template <class T>
SparseMatrix<T> sparse_adjacency(const Graph& graph) {
  const Index entry_count = graph.vertices + 2 * std::ssize(graph.edges);
  require_in_range("the number of vertices", graph.vertices, 1, INT_MAX);
  require_in_range("the number of entries", entry_count, 1, INT_MAX);
  std::vector<Eigen::Triplet<T>> triplets;
  triplets.reserve(entry_count);
  for (Index i = 0; i < graph.vertices; ++i) triplets.emplace_back(i, i, 1);
  for (const auto [from, to] : graph.edges) {
    require(std::min(from, to) >= 0 && std::max(from, to) < graph.vertices,
            "the edge ({}, {}) must join vertices from 0 to {}", from, to, graph.vertices - 1);
    triplets.emplace_back(from, to, 1);
    triplets.emplace_back(to, from, 1);
  }
  SparseMatrix<T> adjacency(graph.vertices, graph.vertices);
  adjacency.setFromTriplets(triplets.begin(), triplets.end(), [](T first, T /*duplicate*/) { return first; });
  const int* row_offsets = adjacency.outerIndexPtr();
  const auto get_degree = [&](Index i) { return static_cast<T>(row_offsets[i + 1] - row_offsets[i]); };
  for (Index i = 0; i < graph.vertices; ++i) {
    for (typename SparseMatrix<T>::InnerIterator entry(adjacency, i); entry; ++entry)
      entry.valueRef() = 1 / std::sqrt(get_degree(i) * get_degree(entry.col()));
  }
  return adjacency;
}

}  // namespace kinegraph
