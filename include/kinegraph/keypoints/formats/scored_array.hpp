#pragma once

// An array of coordinates, with its scores in a second array, as .npz and JSON files hold them.

#include "kinegraph/keypoints/array_axes.hpp"

namespace kinegraph::formats {
namespace detail {

/// Appends each point's score as its last channel. `points` has the shape of `scores` and an axis of
/// channels, or its points flattened into rows.
inline Tensor<float> attach_scores(const Tensor<float>& points, const Tensor<float>& scores) {
  const Index point_count = std::ssize(scores), width = std::ssize(points) / point_count,
              kept = std::min<Index>(width, 3);
  Dimensions shape = get_dimensions(points);
  const bool is_flat = shape.back() != width;
  require(
      width >= 2 && width <= 4 && width * point_count == std::ssize(points) &&
          (!is_flat || shape.back() == width * get_dimensions(scores).back()),
      "keypoints have the shape {} and scores {}, expected [frames, joints, channels] and [frames, joints]",
      format_shape(shape), format_shape(get_dimensions(scores)));
  if (is_flat) shape.insert(shape.end() - 1, shape.back() / width);
  shape.back() = kept + 1;
  auto result = allocate_uninitialized<float>(shape);
  float* out = result.data();
  for (Index i = 0; i < point_count; ++i) {
    out = std::copy_n(points.data() + i * width, kept, out);
    *out++ = std::fmax(scores.data()[i], 0.0F);  // NaN becomes 0
  }
  return result;
}

}  // namespace detail

/// `scores` may be null.
inline SourcePoints make_array_points(Tensor<float> points, const Tensor<float>* scores,
                                      const ClipFormat& format) {
  require(points.dimension() > 0, "the file holds one number, expected an array");
  if (scores != nullptr) points = detail::attach_scores(points, *scores);
  SourcePoints result = has_standard_axes(get_dimensions(points)) ? SourcePoints{std::move(points)}
                                                                  : arrange_axes(points, format);
  if (scores != nullptr) result.channels = result.values.shape().back() == 3 ? "xyc" : "xyzc";
  return result;
}

}  // namespace kinegraph::formats
