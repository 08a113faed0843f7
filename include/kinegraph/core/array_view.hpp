#pragma once

#include <span>

#include "kinegraph/core/dimensions.hpp"
#include "kinegraph/core/linkage.hpp"
#include "kinegraph/core/matrix.hpp"

namespace kinegraph {

/// A non-owning view of a float array and its shape.
class ArrayView {
 public:
  /// Values in row-major order.
  ArrayView(std::span<const float> values, Dimensions shape);

  /// The same from a pointer. A built-in array does not decay to one here, so its size is still checked.
  template <class Pointer>
    requires std::is_pointer_v<Pointer>
  ArrayView(const Pointer& values, const Dimensions& shape)
      : ArrayView(std::span<const float>(values, count_values(shape)), shape) {}

  /// An xtensor array, adaptor or view that is contiguous in row-major order.
  template <class A>
    requires requires(const A a) {
      a.strides();
      a.data_offset();
      std::span<const float>(a.data(), a.size());
    }
  ArrayView(const A& array)
      : ArrayView({array.data() + array.data_offset(), array.size()}, get_dimensions(array)) {
    require_row_major({array.strides().begin(), array.strides().end()});
  }

  /// An Eigen matrix, map or block, in either storage order, as [rows, columns].
  template <class A>
    requires requires(const A a) {
      Matrix<const float>{a.data(), a.rows(), a.cols(), a.rowStride(), a.colStride()};
    }
  ArrayView(const A& matrix)
      : shape_{matrix.rows(), matrix.cols()},
        rows_{matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()} {}

  const Dimensions& shape() const { return shape_; }
  /// A row for each index of the first axis.
  Matrix<const float> rows() const { return rows_; }
  /// Throws unless the values are contiguous and row-major.
  std::span<const float> values() const;

 private:
  static std::size_t count_values(const Dimensions& shape);
  void require_row_major(const Dimensions& strides) const;

  Dimensions shape_;
  Matrix<const float> rows_;
};

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/core/array_view-inl.hpp"
#endif
