#pragma once

#include <algorithm>
#include <functional>

#include "kinegraph/core/array_view.hpp"
#include "kinegraph/core/error.hpp"

namespace kinegraph {

KINEGRAPH_LINKAGE ArrayView::ArrayView(std::span<const float> values, Dimensions shape)
    : shape_(std::move(shape)) {
  const double size = std::ranges::fold_left(shape_, 1.0, std::multiplies());  // a double cannot overflow
  if (size != static_cast<double>(values.size()) ||
      std::ranges::any_of(shape_, [](Index n) { return n < 0; }))
    fail("shape [{}] does not match the element count {}", join(shape_), values.size());
  const Index row_count = shape_.empty() ? 1 : shape_[0];
  rows_ = {values.data(), row_count, std::ssize(values) / std::max<Index>(row_count, 1)};
}

KINEGRAPH_LINKAGE std::size_t ArrayView::count_values(const Dimensions& shape) {
  std::size_t count = 1;
  for (const Index size : shape) count *= std::max<Index>(size, 0);
  return count;
}

KINEGRAPH_LINKAGE std::span<const float> ArrayView::values() const {
  require((rows_.columns <= 1 || rows_.column_stride == 1) &&
              (rows_.rows <= 1 || rows_.row_stride == rows_.columns),
          "the array is not contiguous in row-major order");
  return {rows_.data, static_cast<std::size_t>(rows_.rows * rows_.columns)};
}

KINEGRAPH_LINKAGE void ArrayView::require_row_major(const Dimensions& strides) const {
  for (Index axis = std::ssize(shape_) - 1, expected_stride = 1; axis >= 0;
       expected_stride *= shape_[axis--]) {
    require(shape_[axis] <= 1 || strides[axis] == expected_stride,
            "the array is not contiguous in row-major order; copy it to an xt::xarray<float>");
  }
}

}  // namespace kinegraph
