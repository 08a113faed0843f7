#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "kinegraph/kernels/simd.hpp"

namespace kinegraph::kernels {

/// e^x for x <= 0, which is all that a softmax needs. In float the relative error is about 2e-7.
template <class T, int N>
KINEGRAPH_INLINE SimdVector<T, N> compute_exp_nonpositive(const SimdVector<T, N>& x) {
  using Values = SimdVector<T, N>;
  if constexpr (std::is_same_v<T, float>) {
    // e^x = 2^n e^r, with n an integer and |r| <= ln(2) / 2.
    constexpr float kLowest = -87.0F;
    const Values shifted = x * std::numbers::log2e_v<float> + kRoundingBias, n = shifted - kRoundingBias;
    // NOLINTNEXTLINE(modernize-use-std-numbers): ln(2) in two parts, of which the first is exact in float
    const Values r = x - n * 0.693359375F + n * 2.12194440e-4F;
    Values series = 1.0F / 720;
#pragma GCC unroll 6
    for (const float coefficient : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
      Values next = coefficient;
      next.add_product(series, r);
      series = next;
    }
    using Bits = SimdVector<std::uint32_t, N>::Vector;
    const Values power(reinterpret_cast<Values::Vector>((reinterpret_cast<Bits>(shifted.v) + 127) << 23));
    return mask_if_positive(x - kLowest, series * power);
  } else {
    Values result = x;
    for (int i = 0; i < N; ++i) result.v[i] = std::exp(result.v[i]);
    return result;
  }
}

}  // namespace kinegraph::kernels
