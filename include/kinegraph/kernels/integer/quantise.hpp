#pragma once

// int8 quantisation for inference. Weights get one scale per output. Activations get a scale and an offset
// per small group, computed from the group's range at run time, so no calibration data is needed.
//
// VNNI multiplies four pairs of bytes at once, so channels are stored four to a word. Word w of a row
// of C channels holds channels w, w + C/4, w + 2C/4 and w + 3C/4: whole vectors can then be packed by shifts.

#include <cmath>
#include <cstdint>
#include <vector>

#include "kinegraph/kernels/integer/integer_microkernel.hpp"
#include "kinegraph/kernels/loops.hpp"

namespace kinegraph::kernels {

/// Quantises all of `x` with one scale, to bytes from 0 to 255, into `out`, with `padding` rows of zeros
/// before and after it.
template <int N>
KINEGRAPH_INLINE QuantisedRow quantise_to_uint8(Matrix<const float> x, Index padding, Word* out) {
  SimdVector<float, N> lane_max = 0,
                       negated_lane_min = 0;  // the range includes 0, which padding and ReLU need exactly
  float tail_max = 0, negated_min = 0;
  for (Index row = 0; row < x.rows; ++row) {
    for_each_vector<N>(0, x.columns, [&](auto c) {
      const auto values = at(&x(row, 0), c);
      if constexpr (c.count == N) {
        lane_max = maximum(lane_max, values);
        negated_lane_min = maximum(negated_lane_min, 0 - values);
      } else {
        tail_max = std::max(tail_max, reduce_max(values));
        negated_min = std::max(negated_min, reduce_max(0 - values));
      }
    });
  }
  negated_min = std::max(negated_min, reduce_max(negated_lane_min));
  // 254 steps, so that rounding the zero point cannot push a value past 255.
  const float scale = std::max((std::max(tail_max, reduce_max(lane_max)) + negated_min) / 254, 1e-30F),
              inverse_scale = 1 / scale;
  const auto zero_point = static_cast<Word>(std::min(254.0F, negated_min * inverse_scale + 0.5F));
  const float bias = kRoundingBias + static_cast<float>(zero_point);

  const Index words_per_row = x.columns / 4;
  const auto padding_word = static_cast<Word>(static_cast<std::uint32_t>(zero_point) * 0x01010101U);
  std::fill_n(out, padding * words_per_row, padding_word);
  std::fill_n(out + (padding + x.rows) * words_per_row, padding * words_per_row, padding_word);
  for (Index row = 0; row < x.rows; ++row) {
    const float* values = &x(row, 0);
    auto* words = reinterpret_cast<std::uint32_t*>(out + (padding + row) * words_per_row);
    for_each_vector<N>(0, words_per_row, [&](auto w) {
      typename SimdVector<std::uint32_t, w.count>::Vector word{};
#pragma GCC unroll 4
      for (int byte = 0; byte < 4; ++byte) {
        SimdVector<float, w.count> rounded = bias;
        rounded.add_product(at(values + byte * words_per_row, w), inverse_scale);
        word |= (reinterpret_cast<decltype(word)>(rounded.v) & 255) << (8 * byte);
      }
      at(words, w).v = word;
    });
  }
  return {out, scale, -scale * static_cast<float>(zero_point)};
}

/// The right operand of an int8 product: weight = scale * byte, for bytes in [-127, 127], in panels.
class Int8Weights {
 public:
  static constexpr Index kWidth = kPanelWidth<Word>;

  /// Small layers get no faster and lose the most accuracy. Deeper sums could overflow int32.
  static bool supports_shape(Index inputs, Index outputs, Index taps) {
    return inputs % 4 == 0 && inputs >= 32 && outputs >= 16 && inputs * taps <= 65'536;
  }

  /// From weights [outputs, inputs, taps].
  Int8Weights(int threads, const float* weights, Index inputs, Index outputs, Index taps)
      : depth_(taps * inputs / 4), scales_(round_up(outputs, kWidth)), sums_(scales_.size()) {
    auto* bytes = reinterpret_cast<std::int8_t*>(words_.resize(get_packed_size<Word>(depth_, outputs)));
    const Index words_per_row = inputs / 4, count = inputs * taps;
    parallel_for(threads, outputs, 16 * count, [&](Index output) {
      const float* w = weights + output * count;
      float max_magnitude = 1e-30F;
      for (Index i = 0; i < count; ++i) max_magnitude = std::max(max_magnitude, std::abs(w[i]));
      std::int8_t* column = bytes + 4 * (output / kWidth * depth_ * kWidth + output % kWidth);
      const float inverse_scale = 127 / max_magnitude;
      Word sum = 0;
      for (Index byte = 0; byte < 4; ++byte) {
        for (Index word = 0; word < words_per_row; ++word) {
          for (Index tap = 0; tap < taps; ++tap, ++w) {
            const auto value = static_cast<std::int8_t>(*w * inverse_scale + std::copysign(0.5F, *w));
            column[4 * (tap * words_per_row + word) * kWidth + byte] = value;
            sum += value;
          }
        }
      }
      scales_[output] = max_magnitude / 127;
      sums_[output] = scales_[output] * static_cast<float>(sum);
    });
  }

  Index depth() const { return depth_; }
  QuantisedPanel get_panel(Index p) const {
    return {words_.data() + p * depth_ * kWidth, depth_, &scales_[p * kWidth], &sums_[p * kWidth]};
  }

 private:
  Index depth_;  // in words
  AlignedBuffer<Word> words_;
  std::vector<float> scales_, sums_;
};

}  // namespace kinegraph::kernels
