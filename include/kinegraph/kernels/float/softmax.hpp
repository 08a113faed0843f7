#pragma once

#include "kinegraph/kernels/float/exponential.hpp"
#include "kinegraph/kernels/loops.hpp"

namespace kinegraph::kernels {

/// Replaces x by `output_sum` * softmax(scale * x), in place. `scale` must be positive.
/// Returns log(sum(exp(scale * x))): subtract it from scale * x to get the log of the softmax.
template <class T>
T softmax_row(T* x, Index count, T scale = 1, T output_sum = 1) {
  T max_value = 0, sum = 0;
  dispatch_isa([&]<class R>(R) {
    const Channels<T, R::template lanes<T>> values{count};
    const T row_max = values.find_max(x);  // subtracted so that exp cannot overflow
    sum =
        values.sum([&](auto i) { return at(x, i) = compute_exp_nonpositive((at(x, i) - row_max) * scale); });
    const T factor = output_sum / sum;
    values.for_each([&](auto i) { at(x, i) = at(x, i) * factor; });
    max_value = row_max;
  });
  return max_value * scale + std::log(sum);
}

/// The backward pass of p = softmax(scale * s), row by row. `d` holds dp on entry, and on return
///   ds = p (dp - sum(p dp)) scale.
template <class T>
void softmax_backward(ConstMatrix<T> p, Matrix<T> d, T scale) {
  for_each_index<T>(1, p.rows, p.columns, 1, [=](Index row, auto columns) {
    const T* probability = &p(row, 0);
    T* gradient = &d(row, 0);
    const T mean = columns.sum([&](auto j) { return at(probability, j) * at(gradient, j); });
    columns.for_each(
        [&](auto j) { at(gradient, j) = at(probability, j) * (at(gradient, j) - mean) * scale; });
  });
}

/// Replaces x by log(softmax(x)), in place. `scratch` must hold `count` elements.
template <class T>
void log_softmax_row(T* x, Index count, T* scratch) {
  std::copy_n(x, count, scratch);
  const T log_normaliser = softmax_row(scratch, count);
  for_each_element<T>(count, [=](auto i) { at(x, i) = at(x, i) - log_normaliser; });
}

}  // namespace kinegraph::kernels
