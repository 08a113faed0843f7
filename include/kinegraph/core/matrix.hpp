#pragma once

#include <type_traits>

#include "kinegraph/core/index.hpp"

namespace kinegraph {

/// A non-owning strided matrix view. Transposing and slicing copy no values.
template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0, columns = 0;
  Index row_stride = columns, column_stride = 1;

  T& operator()(Index row, Index column) const { return data[row * row_stride + column * column_stride]; }

  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  Matrix slice_rows(Range range) const {
    return {data + range.begin * row_stride, range.size(), columns, row_stride, column_stride};
  }
  Matrix slice_columns(Range range) const { return transposed().slice_rows(range).transposed(); }

  operator Matrix<const T>() const { return {data, rows, columns, row_stride, column_stride}; }
};

/// A read-only matrix parameter. It is a non-deduced context, so it accepts `Matrix<T>` too.
template <class T>
using ConstMatrix = std::type_identity_t<Matrix<const T>>;

}  // namespace kinegraph
