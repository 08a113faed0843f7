#pragma once

#include <span>

#include "kinegraph/core/index.hpp"

namespace kinegraph {

/// A process group for data-parallel training: each rank has a shard of every batch. All ranks must make the
/// same calls in the same order. `MpiTeam`, in train/mpi_team.hpp, implements it.
class Team {
 public:
  Index rank = 0, size = 1;
  Index reduction_count = 0, byte_count = 0;  ///< all-reduce calls so far, and their total size

  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  /// Replaces each value by its sum over all ranks.
  template <class T>
  void sum(std::span<T> values) {
    ++reduction_count;
    byte_count += static_cast<Index>(values.size_bytes());
    all_reduce_sum(values);
  }

 private:
  virtual void all_reduce_sum(std::span<float> values) = 0;
  virtual void all_reduce_sum(std::span<double> values) = 0;
};

}  // namespace kinegraph
