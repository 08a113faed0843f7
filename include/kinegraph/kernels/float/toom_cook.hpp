#pragma once

// Toom-Cook (Winograd) filtering: r outputs of a k-tap filter from r + k - 1 products instead of r k.
//
//   y[i] = sum_j g[j] d[i + j]  =  sum_p power(p, i, r) * G[p] * D[p]
//   G[p] = sum_j power(p, j, k) g[j]         the filter as a polynomial, evaluated at point p
//   D[p] = sum_m basis(p, m, r + k - 1) d[m]   Lagrange's basis polynomial of point p
//
// G does not depend on r. So one set of transformed weights serves whole tiles and the shorter last tile of
// a clip, which just uses fewer of the points.

#include <array>

namespace kinegraph::kernels::toom_cook {

/// Longer tiles save more products, but need more points, and those amplify rounding errors.
inline constexpr int kTileLength = 10, kMaxTaps = 5, kPointCount = kTileLength + kMaxTaps - 1;

/// Point 0 is infinity, where a polynomial's value is its leading coefficient. The others come in pairs
/// x and -1 / x, chosen by a search for the smallest rounding error.
inline constexpr std::array<double, kPointCount> kPointValues{0,    0,    1,        -1,  2,        -2,  0.5,
                                                              -0.5, 0.75, -4.0 / 3, 1.5, -2.0 / 3, 0.2, -5};

/// The factor of coefficient `i` of `count` in a polynomial's value at point `p`.
constexpr double compute_power(int p, int i, int count) {
  if (p == 0) return i == count - 1 ? 1 : 0;
  double result = 1;
  for (int n = 0; n < i; ++n) result *= kPointValues[p];
  return result;
}

/// The coefficients of the polynomial that is 1 at point `p` and 0 at the rest of the first `count` points.
constexpr std::array<double, kPointCount> compute_lagrange_basis(int p, int count) {
  std::array<double, kPointCount> polynomial{1};
  for (int q = 1; q < count; ++q) {
    if (q == p) continue;
    const double divisor = p == 0 ? 1 : kPointValues[p] - kPointValues[q];
    for (int m = count - 1; m >= 0; --m) {  // times (x - point q)
      polynomial[m] = ((m > 0 ? polynomial[m - 1] : 0) - kPointValues[q] * polynomial[m]) / divisor;
    }
  }
  return polynomial;
}

/// Both as tables, indexed [count][p][coefficient].
template <class T>
struct Tables {
  T power[kPointCount + 1][kPointCount][kPointCount]{}, basis[kPointCount + 1][kPointCount][kPointCount]{};

  constexpr Tables() {
    for (int count = 1; count <= kPointCount; ++count) {
      for (int p = 0; p < kPointCount; ++p) {
        const auto polynomial = compute_lagrange_basis(p, count);
        for (int i = 0; i < count; ++i) {
          power[count][p][i] = static_cast<T>(compute_power(p, i, count));
          basis[count][p][i] = static_cast<T>(polynomial[i]);
        }
      }
    }
  }
};

template <class T>
inline constexpr Tables<T> kTables{};

}  // namespace kinegraph::kernels::toom_cook
