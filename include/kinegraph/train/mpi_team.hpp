#pragma once

// Training across machines. Link kinegraph::mpi to use this header, and start the program with mpirun.

#include <mpi.h>

#include <exception>

#include "kinegraph/core/team.hpp"

namespace kinegraph {

/// All the ranks of the job. It initialises and finalises MPI, unless the program has initialised it already.
class MpiTeam final : public Team {
 public:
  MpiTeam() {
    int provided = 0, world_rank = 0, world_size = 0;
    MPI_Initialized(&externally_initialised_);
    if (externally_initialised_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    rank = world_rank;
    size = world_size;
  }
  /// A rank that fails must not block in MPI_Finalize while the others block in an all-reduce. When it exits,
  /// mpirun terminates them.
  ~MpiTeam() override {
    if (externally_initialised_ == 0 && std::uncaught_exceptions() == 0) MPI_Finalize();
  }

 private:
  void all_reduce_sum(std::span<float> values) override { reduce(values.data(), values.size(), MPI_FLOAT); }
  void all_reduce_sum(std::span<double> values) override { reduce(values.data(), values.size(), MPI_DOUBLE); }
  static void reduce(void* values, std::size_t count, MPI_Datatype type) {
    MPI_Allreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, MPI_SUM, MPI_COMM_WORLD);
  }

  int externally_initialised_ = 0;
};

}  // namespace kinegraph
