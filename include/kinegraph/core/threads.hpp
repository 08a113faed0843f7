#pragma once

#include <algorithm>
#include <exception>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "kinegraph/core/function_ref.hpp"
#include "kinegraph/core/index.hpp"
#include "kinegraph/core/target.hpp"

namespace kinegraph {

/// Returns the task count for `work`, at most `threads`. `work` is the estimated cost, in elements that an
/// elementwise loop handles in the same time. Waking a thread costs about `kGrainSize` elements.
inline Index choose_task_count(int threads, Index work) {
  constexpr Index kGrainSize = 3 << 14;
  return std::clamp<Index>(work / kGrainSize, 1, std::max(threads, 1));
}

/// Splits [0, count) into `partition_count` nearly equal ranges, and returns the one at `partition_index`.
constexpr Range partition_range(Index count, Index partition_index, Index partition_count) {
  return {count * partition_index / partition_count, count * (partition_index + 1) / partition_count};
}

/// Calls `task(task_index)` for each index in [0, task_count), in parallel. If tasks throw, rethrows the
/// exception of the lowest index.
[[gnu::noinline]] inline void run_parallel_tasks([[maybe_unused]] int threads, Index task_count,
                                                 FunctionRef<void(Index)> task) {
#ifdef _OPENMP
  if (task_count > 1 && threads > 1) {
    std::exception_ptr error;
    Index first_failed_index = task_count;
    // Start all threads even for fewer tasks: OpenMP runtimes recreate threads when the team size changes.
#pragma omp parallel num_threads(threads)
    for (Index task_index = omp_get_thread_num(); task_index < task_count;
         task_index += omp_get_num_threads()) {
      try {
        task(task_index);
      } catch (...) {
#pragma omp critical(kinegraph_error)
        if (task_index < first_failed_index) {
          first_failed_index = task_index;
          error = std::current_exception();
        }
      }
    }
    if (error) std::rethrow_exception(error);
    return;
  }
#endif
  for (Index task_index = 0; task_index < task_count; ++task_index) task(task_index);
}

/// Splits [0, count) into at most one range per thread and calls `body(range)` for each. `work_per_item` is
/// in the units of `choose_task_count`.
[[gnu::noinline]] inline void parallel_ranges(int threads, Index count, Index work_per_item,
                                              FunctionRef<void(Range)> body) {
  const Index task_count = std::min(count, choose_task_count(threads, count * work_per_item));
  run_parallel_tasks(threads, task_count,
                     [&](Index task_index) { body(partition_range(count, task_index, task_count)); });
}

void parallel_for(int threads, Index count, Index work_per_item, const auto& body) {
  parallel_ranges(threads, count, work_per_item, [&](Range range) {
    for (Index i = range.begin; i < range.end; ++i) body(i);
  });
}

}  // namespace kinegraph
