#pragma once

// The instruction set is chosen at run time, so speed does not depend on the flags of the program that
// includes these headers. A kernel is written once, as a generic lambda. `dispatch_isa` inlines it, with its
// callees, into one entry function per instruction set, and calls the selected one.

#include <atomic>
#include <string>
#include <vector>

#include "kinegraph/core/error.hpp"

/// For all code that runs inside `dispatch_isa`: code left out of line would be compiled for the baseline
/// only. GCC's `flatten` is recursive. Clang's inlines one level of calls, so each level repeats it.
#ifdef __clang__
#define KINEGRAPH_INLINE_LAMBDA __attribute__((always_inline, flatten))
#else
#define KINEGRAPH_INLINE_LAMBDA
#endif
#define KINEGRAPH_INLINE KINEGRAPH_INLINE_LAMBDA inline

namespace kinegraph {

/// Define KINEGRAPH_NO_AVX512, for the whole program, to omit the AVX-512 kernels and compile faster.
#ifdef KINEGRAPH_NO_AVX512
inline constexpr bool kAvx512Enabled = false;
#else
inline constexpr bool kAvx512Enabled = true;
#endif

/// `baseline` is supported by every processor of the architecture: SSE2 on x86-64, NEON on 64-bit Arm.
enum class Isa { baseline, avx2, avx512 };

inline const char* get_isa_name(Isa isa) {
  return isa == Isa::avx512 ? "avx512" : isa == Isa::avx2 ? "avx2" : "baseline";
}

/// Returns the instruction sets that this processor supports, slowest first.
inline std::vector<Isa> list_supported_isas() {
  std::vector<Isa> isas{Isa::baseline};
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) isas.push_back(Isa::avx2);
  if (kAvx512Enabled && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    isas.push_back(Isa::avx512);
  }
#endif
  return isas;
}

namespace detail {
inline std::atomic<Isa>& get_isa_setting() {
  static std::atomic<Isa> isa = list_supported_isas().back();
  return isa;
}
}  // namespace detail

inline Isa get_current_isa() { return detail::get_isa_setting().load(std::memory_order_relaxed); }

/// Selects the instruction set for the whole process, for tests and benchmarks.
inline void set_current_isa(Isa isa) {
  require(isa <= list_supported_isas().back(), "this processor does not support {}", get_isa_name(isa));
  detail::get_isa_setting() = isa;
}

namespace kernels {

/// The size and number of an instruction set's vector registers.
template <int Bytes, int Count>
struct Registers {
  template <class T>
  static constexpr int lanes = Bytes / sizeof(T);
  static constexpr int count = Count;
};

// The entry functions. tests/codegen recognises them by the prefix `run_` and the instruction set.
#ifdef __x86_64__
template <class Kernel>
#ifdef __clang__
[[clang::min_vector_width(512)]]  // else some -march settings split each vector in two
#endif
[[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,avx2,fma"), gnu::noinline,
  gnu::flatten]] void run_avx512(const Kernel& kernel) {
  kernel(Registers<64, 32>{});
}

template <class Kernel>
[[gnu::target("avx2,fma"), gnu::noinline, gnu::flatten]] void run_avx2(const Kernel& kernel) {
  kernel(Registers<32, 16>{});
}
using BaselineRegisters = Registers<16, 16>;
#else
using BaselineRegisters = Registers<16, 32>;
#endif

template <class Kernel>
[[gnu::noinline, gnu::flatten]] void run_baseline(const Kernel& kernel) {
  kernel(BaselineRegisters{});
}

/// Calls `kernel(registers)`, compiled for the current instruction set.
template <class Kernel>
void dispatch_isa(const Kernel& kernel) {
#ifdef __x86_64__
  if constexpr (kAvx512Enabled) {
    if (get_current_isa() == Isa::avx512) return run_avx512(kernel);
  }
  if (get_current_isa() == Isa::avx2) return run_avx2(kernel);
#endif
  run_baseline(kernel);
}

}  // namespace kernels
}  // namespace kinegraph
