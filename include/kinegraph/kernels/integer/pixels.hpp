#pragma once

// Sums over the pixels of a greyscale image. They are integers, so all instruction sets agree exactly.

#include <array>
#include <cstring>

#include "kinegraph/kernels/loops.hpp"

namespace kinegraph::kernels {

/// The sum of |term(y, load_pixel)| over `rows` and `columns` pixels. In `term`, `load_pixel(line)` loads the
/// pixel of `line` in the current column. A term must be smaller than 2^14.
inline double sum_absolute_terms(Index rows, Index columns, const auto& term) {
  std::int64_t sum = 0;
  dispatch_isa([&]<class R>(R) {
    // Widening needs no shuffle: in pixels loaded as int16, the low bytes are every second pixel.
    constexpr int N = R::template lanes<std::int16_t>;
    using Int16Vector = SimdVector<std::int16_t, N>;
    using Int32Vector = SimdVector<std::int32_t, N / 2>;
    for (Index y = 0; y < rows; ++y) {
      const auto compute_alternate_terms = [&](Index x) KINEGRAPH_INLINE_LAMBDA {
        const Int16Vector value = term(y, [x](const std::uint8_t* line) KINEGRAPH_INLINE_LAMBDA {
          typename Int16Vector::Vector pairs;
          std::memcpy(&pairs, line + x, sizeof pairs);
          return Int16Vector(pairs & 255);
        });
        return maximum(value, 0 - value);
      };
      Int32Vector sums = 0;
      Index x = 0;
      for (; x + 2 * N < columns; x += 2 * N) {
        const auto pair_sums = reinterpret_cast<typename Int32Vector::Vector>(
            (compute_alternate_terms(x) + compute_alternate_terms(x + 1)).v);
        sums.v += (pair_sums & 0xffff) + (pair_sums >> 16);
      }
      for (int lane = 0; lane < N / 2; ++lane) sum += sums.v[lane];
      for (; x < columns; ++x)
        sum += std::abs(term(y, [x](const std::uint8_t* line) { return int{line[x]}; }));
    }
  });
  return static_cast<double>(sum);
}

inline double sum_absolute_differences(Matrix<const std::uint8_t> a, Matrix<const std::uint8_t> b) {
  return sum_absolute_terms(a.rows, a.columns, [=](Index y, auto load_pixel) KINEGRAPH_INLINE_LAMBDA {
    return load_pixel(&a(y, 0)) - load_pixel(&b(y, 0));
  });
}

/// The sum of the absolute responses to the filter [1 4 1; 4 -20 4; 1 4 1], without padding.
inline double sum_absolute_laplacian(Matrix<const std::uint8_t> a) {
  return sum_absolute_terms(a.rows - 2, a.columns - 2, [=](Index y, auto load_pixel) KINEGRAPH_INLINE_LAMBDA {
    const std::uint8_t *above = &a(y, 0), *centre = &a(y + 1, 0), *below = &a(y + 2, 0);
    const auto sides =
        load_pixel(above + 1) + load_pixel(below + 1) + load_pixel(centre) + load_pixel(centre + 2);
    const auto corners =
        load_pixel(above) + load_pixel(above + 2) + load_pixel(below) + load_pixel(below + 2);
    return corners + sides * 4 - load_pixel(centre + 1) * 20;
  });
}

inline std::array<std::uint32_t, 256> compute_histogram(Matrix<const std::uint8_t> a) {
  // Adjacent pixels are often equal. Separate tables avoid a store-to-load dependency between them.
  constexpr Index kTables = 8;
  std::array<std::array<std::uint32_t, 256>, kTables> tables{};
  for (Index y = 0; y < a.rows; ++y) {
    const std::uint8_t* line = &a(y, 0);
    Index x = 0;
    for (; x + kTables <= a.columns; x += kTables) {
#pragma GCC unroll 8
      for (Index k = 0; k < kTables; ++k) ++tables[k][line[x + k]];
    }
    for (; x < a.columns; ++x) ++tables[0][line[x]];
  }
  for (Index k = 1; k < kTables; ++k) {
    for (Index level = 0; level < 256; ++level) tables[0][level] += tables[k][level];
  }
  return tables[0];
}

}  // namespace kinegraph::kernels
