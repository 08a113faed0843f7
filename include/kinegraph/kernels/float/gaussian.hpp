#pragma once

#include "kinegraph/kernels/float/exponential.hpp"

namespace kinegraph::kernels {

/// phi(x), the density of the standard normal distribution.
template <class T, int N>
KINEGRAPH_INLINE SimdVector<T, N> compute_normal_pdf(const SimdVector<T, N>& x) {
  return compute_exp_nonpositive(x * x * T{-0.5}) * static_cast<T>(0.3989422804014327);
}

/// Phi(x), its integral up to x. In float this is formula 26.2.17 of Abramowitz and Stegun, accurate to 1e-7.
template <class T, int N>
KINEGRAPH_INLINE SimdVector<T, N> compute_normal_cdf(const SimdVector<T, N>& x) {
  using Values = SimdVector<T, N>;
  if constexpr (std::is_same_v<T, float>) {
    const Values t = 1.0F / (maximum(x, 0 - x) * 0.2316419F + 1.0F);
    Values series = 1.330274429F;
#pragma GCC unroll 4
    for (const float coefficient : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F}) {
      Values next = coefficient;
      next.add_product(series, t);
      series = next;
    }
    const Values tail = compute_normal_pdf(x) * series * t;
    return tail + mask_if_positive(x, 1.0F - tail - tail);
  } else {
    Values result = x;
    for (int i = 0; i < N; ++i) result.v[i] = std::erfc(-x.v[i] / std::sqrt(T{2})) / 2;
    return result;
  }
}

}  // namespace kinegraph::kernels
