#pragma once

// The microkernel of the integer GEMMs. A 32-bit word holds four int8 or two int16 values of a row, and one
// instruction computes their dot product with those of a column.

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <cstdint>

#include "kinegraph/kernels/float/packing.hpp"

namespace kinegraph::kernels {

using Word = std::int32_t;

enum class IntegerKernel { none, int16, int8 };

/// Returns the integer kernel that is faster than fp32 on the current instruction set. int8 needs VNNI.
/// Without it, AVX2 is no faster in int8 than in int16, and int16 is precise enough for Toom-Cook filtering.
inline IntegerKernel select_integer_kernel() {
#ifdef __x86_64__
  static const auto vnni = [] {
    unsigned a = 0, b = 0, c = 0, d = 0;
    const bool has_avx512_vnni = __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (c >> 11 & 1) != 0;
    const bool has_avx_vnni = a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) != 0 && (a >> 4 & 1) != 0;
    return std::pair(has_avx512_vnni, has_avx_vnni);
  }();
  if (get_current_isa() == Isa::avx512) return vnni.first ? IntegerKernel::int8 : IntegerKernel::none;
  if (get_current_isa() == Isa::avx2) return vnni.second ? IntegerKernel::int8 : IntegerKernel::int16;
#endif
  return IntegerKernel::none;
}

/// A row of the left operand: value = offset + scale * integer.
struct QuantisedRow {
  const Word* words;
  float scale, offset;
};

/// A panel of the right operand: weight = its column's scale * integer.
struct QuantisedPanel {
  const Word* words;
  Index depth;  ///< in words
  const float* scales;
  const float* sums = nullptr;  ///< int8 only: each column's sum of weights, to multiply a row's offset
};

namespace detail {

#ifdef __x86_64__
// To each lane of `sums`, adds the products of the integers in that lane of `a` and of `b`. The bytes of `a`
// are unsigned. Intrinsics, because GCC copies the accumulators of inline assembly in every iteration.
template <IntegerKernel I>
  requires(I == IntegerKernel::int8)
[[gnu::target("avx512vnni")]] inline void accumulate_dot_product(SimdVector<Word, 16>& sums,
                                                                 const SimdVector<Word, 16>& a,
                                                                 const SimdVector<Word, 16>& b) {
  sums.v = SimdVector<Word, 16>::Vector(_mm512_dpbusd_epi32(__m512i(sums.v), __m512i(a.v), __m512i(b.v)));
}
template <IntegerKernel I>
  requires(I == IntegerKernel::int8)
[[gnu::target("avxvnni")]] inline void accumulate_dot_product(SimdVector<Word, 8>& sums,
                                                              const SimdVector<Word, 8>& a,
                                                              const SimdVector<Word, 8>& b) {
  sums.v = SimdVector<Word, 8>::Vector(_mm256_dpbusd_avx_epi32(__m256i(sums.v), __m256i(a.v), __m256i(b.v)));
}
template <IntegerKernel I>
  requires(I == IntegerKernel::int16)
[[gnu::target("avx2")]] inline void accumulate_dot_product(SimdVector<Word, 8>& sums,
                                                           const SimdVector<Word, 8>& a,
                                                           const SimdVector<Word, 8>& b) {
  sums.v += SimdVector<Word, 8>::Vector(_mm256_madd_epi16(__m256i(a.v), __m256i(b.v)));
}

// Entry functions like those of isa.hpp, for the two encodings of VNNI.
template <class Kernel>
[[gnu::target("avx512vnni"), gnu::noinline, gnu::flatten]] void run_avx512_vnni(const Kernel& kernel) {
  kernel(Registers<64, 32>{});
}
template <class Kernel>
[[gnu::target("avxvnni"), gnu::noinline, gnu::flatten]] void run_avx2_vnni(const Kernel& kernel) {
  kernel(Registers<32, 16>{});
}
#endif

/// The portable reference for the overloads above.
template <IntegerKernel I>
KINEGRAPH_INLINE void accumulate_dot_product(SimdVector<Word, 4>& sums, const SimdVector<Word, 4>& a,
                                             const SimdVector<Word, 4>& b) {
  constexpr int kBits = I == IntegerKernel::int8 ? 8 : 16;
  for (int shift = 32 - kBits; shift >= 0; shift -= kBits) {
    const auto factor = a.v << shift >> (32 - kBits);
    sums.v += (I == IntegerKernel::int8 ? factor & 255 : factor) * (b.v << shift >> (32 - kBits));
  }
}

/// As `multiply_tile`. Each row has its own pointer, so a convolution need not copy its windows.
/// `out` is [Rows, kPanelWidth]. Not KINEGRAPH_INLINE: Clang rejects `flatten` on a function whose callee has
/// a `target` attribute.
template <IntegerKernel I, int Rows, int Vectors, int N>
[[gnu::always_inline]] inline void multiply_integer_tile(const Word* const* rows, const Word* b, Index depth,
                                                         Word* out, Prefetcher& prefetcher) {
  SimdVector<Word, N> sums[Rows][Vectors];
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = 0;
  for (Index k = 0; k < depth; ++k, b += kPanelWidth<Word>) {
    prefetcher.advance();
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
      const SimdVector<Word, N> word = rows[row][k];
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) accumulate_dot_product<I>(sums[row][v], word, at(b, Lanes<N>{v * N}));
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) {
    at(out + i / Vectors * kPanelWidth<Word>, Lanes<N>{i % Vectors * N}) = sums[i / Vectors][i % Vectors];
  }
}

/// The tiles that cover `Rows` rows and `column_count` columns of a panel. They run in a function of their
/// own: inlined, they would share registers with the caller's loop invariants, and GCC would spill.
template <IntegerKernel I, int Rows, int Vectors, class R>
[[gnu::always_inline]] inline void multiply_integer_tiles(const Word* const* rows, const QuantisedPanel& b,
                                                          Index column_count, Word* out,
                                                          Prefetcher& prefetcher) {
  constexpr int N = R::template lanes<Word>;
  const auto kernel = [=, words = b.words, depth = b.depth, &prefetcher](R) KINEGRAPH_INLINE_LAMBDA {
    Prefetcher local = prefetcher;  // a copy can stay in registers
    for (Index j = 0; j < column_count; j += Index{Vectors} * N) {
      multiply_integer_tile<I, Rows, Vectors, N>(rows, words + j, depth, out + j, local);
    }
    prefetcher = local;
  };
  if constexpr (std::is_same_v<R, BaselineRegisters>) {
    run_baseline(kernel);
#ifdef __x86_64__
  } else if constexpr (I == IntegerKernel::int16) {
    run_avx2(kernel);
  } else if constexpr (N == 8) {
    run_avx2_vnni(kernel);
  } else {
    run_avx512_vnni(kernel);
#endif
  }
}

template <IntegerKernel I, class R>
KINEGRAPH_INLINE void multiply_integer_rows(const QuantisedRow* a, QuantisedPanel b, Matrix<float> c,
                                            GemmOutputOptions<float> options, PrefetchRange prefetch_range) {
  // int16 needs a register for its products, which a taller and narrower tile leaves free.
  constexpr int N = R::template lanes<Word>, kVectors = I == IntegerKernel::int8 ? 3 : 2;
  constexpr int kRows = R::count * 3 / 4 / kVectors;
  constexpr Index kWidth = kPanelWidth<Word>, kSlice = kVectors * N;
  Prefetcher prefetcher(prefetch_range, ceil_div(c.rows, kRows) * ceil_div(c.columns, kSlice) * b.depth);
  for (Index first = 0; first < c.rows; first += kRows) {
    const Word* rows[kRows];
    for (Index i = 0; i < kRows; ++i) rows[i] = a[std::min(first + i, c.rows - 1)].words;
    alignas(64) Word sums[kRows * kWidth];
    if (c.rows - first > kRows / 2) {
      multiply_integer_tiles<I, kRows, kVectors, R>(rows, b, c.columns, sums, prefetcher);
    } else {
      multiply_integer_tiles<I, kRows / 2, kVectors, R>(rows, b, c.columns, sums, prefetcher);
    }
    for (Index i = 0; i < std::min<Index>(kRows, c.rows - first); ++i) {
      const QuantisedRow row = a[first + i];
      float* out = &c(first + i, 0);
      for_each_vector<N>(0, c.columns, [&](auto j) {
        using Values = SimdVector<float, j.count>;
        const Values sum(__builtin_convertvector(at(sums + i * kWidth, j).v, typename Values::Vector));
        Values value = sum * (at(b.scales, j) * row.scale);
        if constexpr (I == IntegerKernel::int8) value.add_product(at(b.sums, j), row.offset);
        if (options.bias) value += at(options.bias, j);
        if (options.add) value += at(out, j);
        at(out, j) = options.epilogue(value, j);
      });
    }
  }
}

}  // namespace detail

/// c [rows, at most kPanelWidth] = a x b, on the calling thread.
template <IntegerKernel I>
void multiply_integer_panel(const QuantisedRow* a, QuantisedPanel b, Matrix<float> c,
                            GemmOutputOptions<float> options, PrefetchRange prefetch_range) {
  const auto kernel = [&]<class R>(R) KINEGRAPH_INLINE_LAMBDA {
    detail::multiply_integer_rows<I, R>(a, b, c, options, prefetch_range);
  };
#ifdef __x86_64__
  if constexpr (I == IntegerKernel::int16) {
    if (get_current_isa() != Isa::baseline) return run_avx2(kernel);
  } else {
    if (select_integer_kernel() == IntegerKernel::int8) return dispatch_isa(kernel);
  }
#endif
  run_baseline(kernel);
}

}  // namespace kinegraph::kernels
