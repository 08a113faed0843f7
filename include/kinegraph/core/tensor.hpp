#pragma once

#if __has_include(<xtensor/containers/xarray.hpp>)
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>
#else  // before xtensor 0.26
#include <xtensor/xarray.hpp>
#include <xtensor/xtensor.hpp>
#endif

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "kinegraph/core/dimensions.hpp"
#include "kinegraph/core/error.hpp"
#include "kinegraph/platform/memory.hpp"

namespace kinegraph {

/// An array of any rank that owns its values, in row-major order.
template <class T>
using Tensor = xt::xarray<T>;

/// Allocates an uninitialised tensor and prefaults its pages. The caller must write every element.
template <class T>
Tensor<T> allocate_uninitialized(const Dimensions& dimensions) {
  auto tensor = Tensor<T>::from_shape(dimensions);
  platform::prefault_pages(tensor.data(), tensor.size() * sizeof(T));
  return tensor;
}

template <class T>
Tensor<T> make_filled_tensor(const Dimensions& dimensions, T value) {
  auto tensor = allocate_uninitialized<T>(dimensions);
  std::fill_n(tensor.data(), tensor.size(), value);
  return tensor;
}

/// Returns all elements of `tensor` as a flat span.
auto as_span(auto& tensor) { return std::span(tensor.data(), tensor.size()); }

bool all_finite(const auto& values) {
  int has_non_finite = 0;  // no early exit, so that the loop can be vectorised
  for (const auto value : values) has_non_finite |= !std::isfinite(value);
  return has_non_finite == 0;
}

inline std::string format_shape(const Dimensions& dimensions) { return "[" + join(dimensions) + "]"; }

}  // namespace kinegraph
