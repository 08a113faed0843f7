#pragma once

// SIMD vectors with the syntax of scalars, on the vector extension of GCC and Clang.

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <cmath>
#include <type_traits>

#include "kinegraph/core/index.hpp"
#include "kinegraph/kernels/isa.hpp"

namespace kinegraph::kernels {

/// Copies one value into every lane.
template <class Simd, class T>
KINEGRAPH_INLINE void broadcast(Simd& values, T value) {
  values.v = value - typename Simd::Vector{};
}

#if defined(__x86_64__) && !defined(__clang__)
// GCC lowers the function above for the baseline before inlining it, and would fill wide vectors by lane.
template <class Simd, class T>
  requires(sizeof(Simd) == 64)
[[gnu::target("avx512f")]] inline void broadcast(Simd& values, T value) {
  values.v = value - typename Simd::Vector{};
}
template <class Simd, class T>
  requires(sizeof(Simd) == 32)
[[gnu::target("avx2")]] inline void broadcast(Simd& values, T value) {
  values.v = value - typename Simd::Vector{};
}
#endif

/// N contiguous values, at any alignment. The struct around the vector makes its calling convention
/// independent of the instruction set.
template <class T, int N>
struct [[gnu::may_alias]] SimdVector {
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores these attributes on a dependent alias
  typedef T Vector __attribute__((vector_size(N * sizeof(T)), aligned(sizeof(T))));
  Vector v;

  SimdVector() = default;
  KINEGRAPH_INLINE SimdVector(T value) { broadcast(*this, value); }
  KINEGRAPH_INLINE explicit SimdVector(const Vector& vector) : v(vector) {}
  // User-defined, so that a copy is one vector move and not a memcpy split into scalar moves.
  KINEGRAPH_INLINE SimdVector(const SimdVector& other) : v(other.v) {}
  // NOLINTNEXTLINE(modernize-use-equals-default)
  KINEGRAPH_INLINE SimdVector& operator=(const SimdVector& other) {
    v = other.v;
    return *this;
  }

  KINEGRAPH_INLINE friend SimdVector operator+(const SimdVector& a, const SimdVector& b) {
    return SimdVector(a.v + b.v);
  }
  KINEGRAPH_INLINE friend SimdVector operator-(const SimdVector& a, const SimdVector& b) {
    return SimdVector(a.v - b.v);
  }
  KINEGRAPH_INLINE friend SimdVector operator*(const SimdVector& a, const SimdVector& b) {
    return SimdVector(a.v * b.v);
  }
  KINEGRAPH_INLINE friend SimdVector operator/(const SimdVector& a, const SimdVector& b) {
    return SimdVector(a.v / b.v);
  }
  KINEGRAPH_INLINE void operator+=(const SimdVector& other) { v += other.v; }

  /// this += a * b, in one expression so that it becomes one instruction.
  KINEGRAPH_INLINE void add_product(const SimdVector& a, const SimdVector& b) { v += a.v * b.v; }
};

/// Adding this rounds a float to an integer, and leaves that integer in the low mantissa bits.
inline constexpr float kRoundingBias = 1.5F * (1 << 23);

/// The index of N contiguous values.
template <int N>
struct Lanes {
  static constexpr int count = N;
  Index first;
};

template <class T, int N>
KINEGRAPH_INLINE SimdVector<T, N>& at(T* values, Lanes<N> i) {
  return *reinterpret_cast<SimdVector<T, N>*>(values + i.first);
}
template <class T, int N>
KINEGRAPH_INLINE const SimdVector<T, N>& at(const T* values, Lanes<N> i) {
  return *reinterpret_cast<const SimdVector<T, N>*>(values + i.first);
}

/// `value` where `test` is above zero or NaN, else zero. ReLU is mask_if_positive(x, x).
template <class T, int N>
KINEGRAPH_INLINE SimdVector<T, N> mask_if_positive(const SimdVector<T, N>& test,
                                                   const SimdVector<T, N>& value) {
  using Vector = SimdVector<T, N>::Vector;
  return SimdVector<T, N>(test.v <= Vector{} ? Vector{} : value.v);
}

template <class T, int N>
KINEGRAPH_INLINE SimdVector<T, N> compute_sqrt(const SimdVector<T, N>& x) {
  SimdVector<T, N> root = x;
#ifdef __x86_64__  // std::sqrt may set errno, which keeps compilers from vectorising it
  if constexpr (std::is_same_v<T, float> && N >= 4) {
    for (int i = 0; i < N; i += 4) {
      auto& quad = at(reinterpret_cast<T*>(&root), Lanes<4>{i});
      quad.v = _mm_sqrt_ps(quad.v);
    }
    return root;
  }
#endif
  for (int i = 0; i < N; ++i) root.v[i] = std::sqrt(root.v[i]);
  return root;
}

template <class T, int N>
KINEGRAPH_INLINE SimdVector<T, N> maximum(const SimdVector<T, N>& a, const SimdVector<T, N>& b) {
  return SimdVector<T, N>(a.v > b.v ? a.v : b.v);
}

#if defined(__x86_64__) && !defined(__clang__)
// GCC chooses the form of a comparison's result before inlining. AVX-512 needs mask registers, so a select
// that was written in a baseline function would be lowered lane by lane.
template <class T, int N>
  requires(sizeof(T) * N == 64)
[[gnu::target("avx512f")]] inline SimdVector<T, N> mask_if_positive(const SimdVector<T, N>& test,
                                                                    const SimdVector<T, N>& value) {
  using Vector = SimdVector<T, N>::Vector;
  return SimdVector<T, N>(test.v <= Vector{} ? Vector{} : value.v);
}

// `maxps` is defined as a > b ? a : b, NaN included, but GCC does not reliably select it for that expression.
inline SimdVector<float, 4> maximum(const SimdVector<float, 4>& a, const SimdVector<float, 4>& b) {
  return SimdVector<float, 4>(_mm_max_ps(a.v, b.v));
}
[[gnu::target("avx2")]] inline SimdVector<float, 8> maximum(const SimdVector<float, 8>& a,
                                                            const SimdVector<float, 8>& b) {
  return SimdVector<float, 8>(_mm256_max_ps(a.v, b.v));
}
[[gnu::target("avx512f")]] inline SimdVector<float, 16> maximum(const SimdVector<float, 16>& a,
                                                                const SimdVector<float, 16>& b) {
  return SimdVector<float, 16>(_mm512_max_ps(a.v, b.v));
}
#endif

/// The maximum of the lanes.
template <class T, int N>
KINEGRAPH_INLINE T reduce_max(const SimdVector<T, N>& values) {
  if constexpr (N == 1) {
    return values.v[0];
  } else {
    const T* lanes = reinterpret_cast<const T*>(&values);
    return reduce_max(maximum(at(lanes, Lanes<N / 2>{0}), at(lanes, Lanes<N / 2>{N / 2})));
  }
}

/// The sum of the lanes.
template <class T, int N>
KINEGRAPH_INLINE T reduce_sum(const SimdVector<T, N>& values) {
  if constexpr (N == 1) {
    return values.v[0];
  } else {
    const T* lanes = reinterpret_cast<const T*>(&values);
    return reduce_sum(at(lanes, Lanes<N / 2>{0}) + at(lanes, Lanes<N / 2>{N / 2}));
  }
}

/// Covers [begin, end) with calls of `body(lanes)`: N at a time, then in narrower steps.
template <int N, class Body>
KINEGRAPH_INLINE void for_each_vector(Index begin, Index end, const Body& body) {
  for (; begin + N <= end; begin += N) body(Lanes<N>{begin});
  if constexpr (N > 1) for_each_vector<(N > 4 ? N / 2 : 1)>(begin, end, body);
}

}  // namespace kinegraph::kernels
