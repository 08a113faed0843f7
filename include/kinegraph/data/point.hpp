#pragma once

#include <limits>

namespace kinegraph {

/// A position or a vector. z is zero unless the skeleton has three dimensions.
struct Point {
  float x, y, z;

  Point() = default;
  constexpr Point(float x_value, float y_value, float z_value = 0) : x(x_value), y(y_value), z(z_value) {}

  bool operator==(const Point&) const = default;
  Point operator+(Point other) const { return {x + other.x, y + other.y, z + other.z}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y, z - other.z}; }
  Point operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  Point operator/(float divisor) const { return *this * (1 / divisor); }
  void operator+=(Point other) { *this = *this + other; }

  /// Applies the rotation and scaling in the image plane that maps (1, 0) to `unit`.
  Point rotate_by(Point unit) const { return {x * unit.x - y * unit.y, x * unit.y + y * unit.x, z}; }
};

inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
inline constexpr Point kMissing{kNaN, kNaN, kNaN};

}  // namespace kinegraph
