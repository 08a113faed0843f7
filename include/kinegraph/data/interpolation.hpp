#pragma once

// Pillow's filters for resizing an image.

#include <cstdint>

namespace kinegraph {

/// The values are those of `PIL.Image.Resampling`, which preprocessor_config.json stores.
enum class Interpolation : std::uint8_t { kBilinear = 2, kBicubic = 3 };

/// The distance in pixels beyond which the filter's weight is 0.
inline double get_filter_radius(Interpolation interpolation) {
  return interpolation == Interpolation::kBicubic ? 2 : 1;
}

/// The weight of a pixel at distance `x`: a triangle, or Keys' cubic with a = -0.5.
inline double compute_filter_weight(Interpolation interpolation, double x) {
  if (x >= get_filter_radius(interpolation)) return 0;
  if (interpolation == Interpolation::kBilinear) return 1 - x;
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * -0.5;
}

}  // namespace kinegraph
