#pragma once

#include <benchmark/benchmark.h>

#include "kinegraph/testing/gradient_check.hpp"

namespace kinegraph::benchmarks {

/// Its namespace differs between releases of Google Benchmark.
using Benchmark = std::remove_pointer_t<decltype(benchmark::RegisterBenchmark(
    "", static_cast<void (*)(benchmark::State&)>(nullptr)))>;

/// Reports wall time in microseconds, since the benchmarks are multithreaded.
inline void use_wall_time_microseconds(Benchmark* registration) {
  registration->UseRealTime()->Unit(benchmark::kMicrosecond);
}

inline void run_timed_loop(benchmark::State& state, const auto& body) {
  body();  // warm-up, which excludes the initial allocations from the timing
  while (state.KeepRunning()) {
    body();
    benchmark::ClobberMemory();
  }
}

}  // namespace kinegraph::benchmarks
