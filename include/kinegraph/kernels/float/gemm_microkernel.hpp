#pragma once

// The microkernel of every float matrix product: a few rows of A times one panel of B.

#include <algorithm>
#include <cstdint>

#include "kinegraph/core/matrix.hpp"
#include "kinegraph/kernels/epilogue.hpp"

namespace kinegraph::kernels {

/// A panel is this many columns of B, stored row after row: three of the widest vectors. Narrower
/// instruction sets process it in slices, so packed weights are the same for all of them.
template <class T>
inline constexpr Index kPanelWidth = 3 * 64 / sizeof(T);

/// Blocks of this many rows are whole tiles on every instruction set.
inline constexpr Index kTileRows = 24;

/// How a product is written to C.
template <class T>
struct GemmOutputOptions {
  bool add = false;         ///< accumulate into C
  const T* bias = nullptr;  ///< added to each row
  Epilogue<T> epilogue{};

  /// Returns the options for the columns from `column` on.
  KINEGRAPH_INLINE GemmOutputOptions offset_by(Index column) const {
    return {add, bias ? bias + column : nullptr, epilogue.offset_by(column)};
  }

  /// Returns the options for one block of a product that is split along its depth.
  GemmOutputOptions for_depth_block(bool first, bool last) const {
    return {add || !first, first ? bias : nullptr, last ? epilogue : Epilogue<T>{}};
  }
};

/// Memory that is read next. A product prefetches up to a cache line per iteration, to hide the latency.
struct PrefetchRange {
  const void* data = nullptr;
  Index bytes = 0;
};

namespace detail {

struct Prefetcher {
  std::uintptr_t address, step;  // not a pointer: it may run past the end of an array

  KINEGRAPH_INLINE Prefetcher(PrefetchRange prefetch_range, Index steps)
      : address(reinterpret_cast<std::uintptr_t>(prefetch_range.data)),
        step(std::min<Index>(64, ceil_div(prefetch_range.bytes, steps))) {}

  KINEGRAPH_INLINE void advance() {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    address += step;
  }
};

/// Rows x Vectors of C stay in registers over the whole depth, so each load feeds several multiply-adds.
template <int Rows, int Vectors, int N, class T>
KINEGRAPH_INLINE void multiply_tile(Matrix<const T> a, const T* b, Matrix<T> c, GemmOutputOptions<T> options,
                                    Prefetcher& prefetcher) {
  SimdVector<T, N> sums[Rows][Vectors];
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) {
    sums[i / Vectors][i % Vectors] = at(options.bias, Lanes<N>{i % Vectors * N});
    __builtin_prefetch(c.data + i / Vectors * c.row_stride + i % Vectors * N, 1);
  }
  const T* rows[Rows];
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) rows[row] = a.data + row * a.row_stride;
  Index offset = 0;
  for (const T* end = b + a.columns * kPanelWidth<T>; b != end;
       b += kPanelWidth<T>, offset += a.column_stride) {
#ifdef __clang__
    asm("" : "+r"(offset));  // hides the induction variable, else Clang increments one pointer per row
#endif
    prefetcher.advance();
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
      const SimdVector<T, N> factor = rows[row][offset];
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) sums[row][v].add_product(factor, at(b, Lanes<N>{v * N}));
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) {
    const Lanes<N> column{i % Vectors * N};
    auto& out = at(c.data + i / Vectors * c.row_stride, column);
    if (options.add) sums[i / Vectors][i % Vectors] += out;
    out = options.epilogue(sums[i / Vectors][i % Vectors], column);
  }
}

/// Processes the rows of A in tiles of `Rows`, and the remainder in successively smaller tiles.
template <int Rows, int Vectors, int N, class T>
KINEGRAPH_INLINE void multiply_rows(Matrix<const T> a, const T* b, Matrix<T> c, GemmOutputOptions<T> options,
                                    Prefetcher& prefetcher) {
  Index row = 0;
  for (; row + Rows <= a.rows; row += Rows) {
    const Range tile{row, row + Rows};
    multiply_tile<Rows, Vectors, N>(a.slice_rows(tile), b, c.slice_rows(tile), options, prefetcher);
  }
  if constexpr (Rows > 1) {
    if (row == a.rows) return;
    const Range remainder{row, a.rows};
    multiply_rows<(Rows > 4 ? 4 : Rows / 2), Vectors, N>(a.slice_rows(remainder), b, c.slice_rows(remainder),
                                                         options, prefetcher);
  }
}

/// As `multiply_panel`, for a C whose width is a multiple of the widest vector.
template <class T>
void multiply_padded_panel(Matrix<const T> a, const T* panel, Matrix<T> c, GemmOutputOptions<T> options,
                           PrefetchRange prefetch_range) {
  dispatch_isa([&]<class R>(R) {
    // Sums take three quarters of the registers: 8 x 3 of 32, or 6 x 2 of 16, which reads whole cache lines.
    constexpr int N = R::template lanes<T>, kVectors = R::count == 32 ? 3 : 2,
                  kRows = R::count * 3 / 4 / kVectors;
    constexpr Index kSlice = kVectors * N;
    Prefetcher prefetcher(prefetch_range.data ? prefetch_range : PrefetchRange{panel},
                          ceil_div(a.rows, kRows) * ceil_div(c.columns, kSlice) * a.columns);
    for (Index first = 0; first < c.columns; first += kSlice) {
      const auto slice = c.slice_columns({first, c.columns});
      if (slice.columns >= kSlice) {
        multiply_rows<kRows, kVectors, N>(a, panel + first, slice, options.offset_by(first), prefetcher);
      } else if constexpr (kVectors == 3) {
        slice.columns > N
            ? multiply_rows<kRows, 2, N>(a, panel + first, slice, options.offset_by(first), prefetcher)
            : multiply_rows<kRows, 1, N>(a, panel + first, slice, options.offset_by(first), prefetcher);
      }
    }
  });
}

}  // namespace detail

/// c [rows, at most kPanelWidth] = a [rows, depth] x panel. The rows of `c` must be contiguous.
template <class T>
void multiply_panel(Matrix<const T> a, const T* panel, Matrix<T> c, GemmOutputOptions<T> options,
                    PrefetchRange prefetch_range) {
  constexpr Index kWidth = kPanelWidth<T>, kVector = kWidth / 3, kBlock = 2 * kTileRows;
  alignas(64) static constexpr T kZeros[kWidth] = {};
  if (c.columns % kVector == 0) {
    if (!options.bias) options.bias = kZeros;
    return detail::multiply_padded_panel(a, panel, c, options, prefetch_range);
  }

  // The last vector would write past the end of the row, so use a padded buffer.
  alignas(64) T buffer[kBlock * kWidth], bias[kWidth] = {};
  if (options.bias) std::copy_n(options.bias, c.columns, bias);
  for (Index first = 0; first < a.rows; first += kBlock) {
    const Range block{first, std::min(a.rows, first + kBlock)};
    const Matrix<T> padded{buffer, block.size(), round_up(c.columns, kVector)};
    detail::multiply_padded_panel(a.slice_rows(block), panel, padded, {.bias = bias}, PrefetchRange{});
    dispatch_isa([&]<class R>(R) {
      for (Index row = 0; row < padded.rows; ++row) {
        T *source = &padded(row, 0), *out = &c(first + row, 0);
        for_each_vector<R::template lanes<T>>(0, c.columns, [&](auto j) {
          at(out, j) = options.epilogue(options.add ? at(source, j) + at(out, j) : at(source, j), j);
        });
      }
    });
  }
}

}  // namespace kinegraph::kernels
