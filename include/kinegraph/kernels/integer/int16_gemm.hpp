#pragma once

// An int16 GEMM that can replace any float GEMM.
//
// Each row of the left operand and each column of the right is scaled to the same norm, just under 2^15. No
// value can then overflow int16, and by Cauchy-Schwarz no sum can overflow int32.
//
// The depth is split into blocks. In a block of depth D, word w holds values w and w + D/2, so whole vectors
// are packed by a mask and a shift, without shuffles.

#include <cmath>
#include <vector>

#include "kinegraph/kernels/float/gemm.hpp"
#include "kinegraph/kernels/integer/integer_microkernel.hpp"
#include "kinegraph/kernels/loops.hpp"

namespace kinegraph::kernels {

/// Returns the quantisation scale of a vector with the norm sqrt(`squared_norm`).
KINEGRAPH_INLINE float compute_int16_scale(float squared_norm) {
  return std::sqrt(std::max(squared_norm, 1e-30F)) / 32'700;
}

/// Scales and rounds `low` and `high` to int16, and packs them into the two halves of each lane.
template <int N>
KINEGRAPH_INLINE SimdVector<std::uint32_t, N> pack_int16_pair(const SimdVector<float, N>& low,
                                                              const SimdVector<float, N>& high,
                                                              const SimdVector<float, N>& inverse_scale) {
  using Bits = SimdVector<std::uint32_t, N>::Vector;
  const auto rounded_low = low * inverse_scale + kRoundingBias,
             rounded_high = high * inverse_scale + kRoundingBias;
  return SimdVector<std::uint32_t, N>((reinterpret_cast<Bits>(rounded_low.v) & 0xffff) |
                                      reinterpret_cast<Bits>(rounded_high.v) << 16);
}

/// The right operand of an int16 product, in panels of words.
class Int16Weights {
 public:
  static constexpr Index kWidth = kPanelWidth<Word>, kBlockDepth = 512;

  static bool supports_shape(Index depth, Index columns) {
    return depth % 2 == 0 && depth >= 32 && columns >= 32;
  }

  explicit Int16Weights(Panels<float> b) : depth_(b.depth), scales_(b.count() * kWidth) {
    auto* words = reinterpret_cast<std::uint32_t*>(words_.resize(b.size() / 2));
    dispatch_isa([&]<class R>(R) {
      for (Index p = 0; p < b.count(); ++p) {
        const Matrix<const float> panel{b.data + p * b.panel_size(), b.depth, kWidth};
        float *scales = &scales_[p * kWidth], inverse_scales[kWidth];
        const Channels<float, R::template lanes<float>> columns{kWidth};
        for (Index k = 0; k < b.depth; ++k) {
          columns.for_each(
              [&](auto j) { at(scales, j).add_product(at(&panel(k, 0), j), at(&panel(k, 0), j)); });
        }
        for (Index j = 0; j < kWidth; ++j)
          inverse_scales[j] = 1 / (scales[j] = compute_int16_scale(scales[j]));
        for (Index first = 0; first < b.depth; first += kBlockDepth) {
          const Index half = std::min(kBlockDepth, b.depth - first) / 2;
          for (Index k = first; k < first + half; ++k, words += kWidth) {
            columns.for_each([&](auto j) {
              at(words, j) =
                  pack_int16_pair(at(&panel(k, 0), j), at(&panel(k + half, 0), j), at(inverse_scales, j));
            });
          }
        }
      }
    });
  }

  /// The block `rows` of panel `p`.
  QuantisedPanel get_panel(Index p, Range rows) const {
    return {words_.data() + (p * depth_ + rows.begin) / 2 * kWidth, rows.size() / 2, &scales_[p * kWidth]};
  }

 private:
  Index depth_;
  AlignedBuffer<Word> words_;
  std::vector<float> scales_;
};

/// Quantises each row of `x` with its own scale.
inline void quantise_to_int16(Matrix<const float> x, Word* words, QuantisedRow* rows) {
  dispatch_isa([=]<class R>(R) {
    const Channels<float, R::template lanes<float>> columns{x.columns};
    const Index half = x.columns / 2;
    // Two loops, so that the latencies of the square roots overlap.
    for (Index row = 0; row < x.rows; ++row) {
      const float* values = &x(row, 0);
      rows[row] = {words + row * half,
                   compute_int16_scale(columns.sum([&](auto c) { return at(values, c) * at(values, c); })),
                   0};
    }
    for (Index row = 0; row < x.rows; ++row) {
      const float *values = &x(row, 0), inverse_scale = 1 / rows[row].scale;
      auto* out = reinterpret_cast<std::uint32_t*>(words) + row * half;
      for_each_vector<R::template lanes<float>>(0, half, [&](auto w) {
        at(out, w) = pack_int16_pair<w.count>(at(values, w), at(values + half, w), inverse_scale);
      });
    }
  });
}

/// c = a x the given panels of b, on the calling thread. `c` and `options` start at `panels.begin`.
inline void gemm_int16(Matrix<const float> a, const Int16Weights& b, Range panels, Matrix<float> c,
                       GemmOutputOptions<float> options) {
  constexpr Index kMaxRows = 96, kDepth = Int16Weights::kBlockDepth;
  alignas(64) Word words[kMaxRows * kDepth / 2];
  QuantisedRow quantised[kMaxRows];
  const Panels<Word> layout{nullptr, 0, c.columns};
  const Index rows = round_up(ceil_div(a.rows, std::max<Index>(1, ceil_div(a.rows, kMaxRows))), 6);
  for (Index row = 0; row < a.rows; row += rows) {
    const Range block{row, std::min(a.rows, row + rows)};
    for (Index k = 0; k < a.columns; k += kDepth) {
      const Range depth_range{k, std::min(a.columns, k + kDepth)};
      quantise_to_int16(a.slice_rows(block).slice_columns(depth_range), words, quantised);
      for (Index p = 0; p < panels.size(); ++p) {
        const Range columns = layout.get_columns({p, p + 1});
        const bool last = p + 1 == panels.size();
        const Index next_row = !last ? k : depth_range.end < a.columns ? depth_range.end : 0;
        const QuantisedPanel next =
            b.get_panel(panels.begin + (last ? 0 : p + 1), {next_row, next_row + depth_range.size()});
        multiply_integer_panel<IntegerKernel::int16>(
            quantised, b.get_panel(panels.begin + p, depth_range), c.slice_rows(block).slice_columns(columns),
            options.offset_by(columns.begin).for_depth_block(k == 0, depth_range.end == a.columns),
            {next.words, next.depth * Int16Weights::kWidth * Index{sizeof(Word)}});
      }
    }
  }
}

}  // namespace kinegraph::kernels
