#pragma once

#include <cstdint>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace kinegraph {

/// Returns OMP_NUM_THREADS if it is set, else the number of cores available to this process.
inline int get_default_thread_count() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

enum class Precision : std::uint8_t { fp32, int8 };

/// The options of `prepare`. int8 is for inference only: see `select_integer_kernel`.
struct Target {
  int threads = 1;  ///< the thread count of `prepare` itself
  Precision precision = Precision::fp32;
};

}  // namespace kinegraph
