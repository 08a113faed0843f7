#pragma once

#include <cstddef>

namespace kinegraph {

/// Sizes and indices are signed, so that "frame - padding" cannot wrap around.
using Index = std::ptrdiff_t;

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0, end = 0;
  constexpr Index size() const { return end - begin; }
};

/// Returns `values[i]`. In a vectorised loop, an overload in kernels/simd.hpp accesses a SIMD vector instead.
template <class T>
constexpr T& at(T* values, Index i) {
  return values[i];
}

}  // namespace kinegraph
