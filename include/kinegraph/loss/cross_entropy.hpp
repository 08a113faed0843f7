#pragma once

#include <optional>
#include <ranges>
#include <span>

#include "kinegraph/kernels/float/softmax.hpp"
#include "kinegraph/loss/loss.hpp"

namespace kinegraph {

/// The mean over rows of -sum_c q[c] log p[c], where p = softmax(logits). The target q is 1 at the row's
/// label, minus a fraction `smoothing` that is spread over all classes. The gradient is (p - q) / rows.
/// A label is an `Index` or a `std::optional<Index>`. A row without a label has a uniform target.
template <class T>
Loss<T> cross_entropy(const Activation<T>& logits, const std::ranges::random_access_range auto& labels,
                      Context& context, double smoothing = 0) {
  const Index rows = logits.rows(), classes = logits.channels;
  require(std::ssize(labels) == rows, "cross-entropy got {} labels for {} rows", labels.size(), rows);
  Loss<T> loss{0, context.make<T>(logits)};
  const double inverse_row_count = 1 / static_cast<double>(rows);
  for (Index row = 0; row < rows; ++row) {
    const std::optional<Index> label = labels[row];
    if (label) require_in_range("label", *label, 0, classes - 1);
    const double uniform_target = (label ? smoothing : 1) / static_cast<double>(classes);
    T* p = &loss.gradient(row, 0);
    std::copy_n(&logits(row, 0), classes, p);
    const T log_normaliser = kernels::softmax_row(p, classes);
    for (Index c = 0; c < classes; ++c) {
      const double q = uniform_target + (label == c ? 1 - smoothing : 0);
      loss.value -= q * (logits(row, c) - log_normaliser) * inverse_row_count;
      p[c] = static_cast<T>((p[c] - q) * inverse_row_count);
    }
  }
  return loss;
}

/// Cross-entropy over the subset `rows`, such as a graph's labelled vertices. `labels[i]` is for `rows[i]`.
template <class T>
Loss<T> cross_entropy_at(const Activation<T>& logits, std::span<const Index> rows,
                         std::span<const Index> labels, Context& context) {
  const auto selected_logits =
      context.make<T>({Clips::equal(context.arena, 1, std::ssize(rows)), 1, logits.channels});
  for (Index i = 0; i < selected_logits.rows(); ++i) {
    require_in_range("row index", rows[i], 0, logits.rows() - 1);
    std::copy_n(&logits(rows[i], 0), logits.channels, &selected_logits(i, 0));
  }
  const Loss<T> selected_loss = cross_entropy(selected_logits, labels, context);
  Loss<T> loss{selected_loss.value, context.zeros<T>(logits)};
  for (Index i = 0; i < selected_logits.rows(); ++i) {
    for (Index c = 0; c < logits.channels; ++c) loss.gradient(rows[i], c) += selected_loss.gradient(i, c);
  }
  return loss;
}

}  // namespace kinegraph
