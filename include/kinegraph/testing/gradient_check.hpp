#pragma once

// Compares an analytic backward pass with finite differences. It verifies that backward matches forward, not
// that forward is correct: test that against an independent reference.

#include <cmath>
#include <string>

#include "kinegraph/layers/layer.hpp"

namespace kinegraph::testing {

/// Normally distributed values, for clips of the given lengths.
template <class T = double>
Activation<T> random_input(Context& context, const std::vector<Index>& lengths, Index joints, Index channels,
                           Random random = Random(1)) {
  const Clips clips(context.arena, std::ssize(lengths), [&](Index clip) { return lengths[clip]; });
  auto x = context.make<T>({clips, joints, channels});
  for (T& value : x.values()) value = static_cast<T>(random.normal());
  return x;
}

/// Perturbs every parameter from its initial value. A scale of 1 or a shift of 0 would hide a missing term.
template <Layer L>
void randomise_parameters(L& layer, Random random = Random(2)) {
  initialise(layer, random.fork(0));
  for (auto* parameter : collect_parameters(layer)) {
    if (parameter->init_bound > 0) continue;
    for (auto& value : as_span(parameter->value)) value += static_cast<L::Scalar>(random.symmetric(0.5));
  }
  prepare(layer);
}

struct GradientReport {
  double error = 0;   ///< max |numeric - analytic|, divided by max(1, the tensor's largest |gradient|)
  std::string where;  ///< the tensor name and element index of that error
};

/// Checks `analytic`, the gradient of `compute_loss()` with respect to `values`, at up to `sample_count`
/// elements.
inline void check_gradient_values(const std::string& name, std::span<double> values,
                                  std::span<const double> analytic, const auto& compute_loss,
                                  GradientReport& report, Index sample_count = 24) {
  constexpr double kStepSize = 1e-6;
  double scale = 1;
  for (const double derivative : analytic) scale = std::max(scale, std::abs(derivative));
  Random random(values.size());
  const Index size = std::ssize(values);
  for (Index sample = 0; sample < std::min(sample_count, size); ++sample) {
    const Index i = size <= sample_count ? sample : random.uniform_index(size);
    const double original = values[i];
    values[i] = original + kStepSize;
    const double loss_plus = compute_loss();
    values[i] = original - kStepSize;
    const double loss_minus = compute_loss();
    values[i] = original;
    const double error = std::abs((loss_plus - loss_minus) / (2 * kStepSize) - analytic[i]) / scale;
    if (error > report.error || std::isnan(error)) report = {error, std::format("{}[{}]", name, i)};
  }
}

/// Checks the gradients of `input` and of every parameter, on a copy of `layer` with random parameters.
/// A correct backward pass gives an error below 1e-6.
template <Layer L>
  requires std::same_as<typename L::Scalar, double>
GradientReport check_gradients(L layer, const Activation<double>& input, Context& context,
                               Index sample_count = 24) {
  randomise_parameters(layer);
  const auto x = context.make<double>(input);
  std::ranges::copy(input.values(), x.data());
  typename L::Cache cache;
  const auto run_forward = [&] {
    prepare(layer);
    context.random = Random(3);  // the same dropout mask in every pass
    return layer.forward(x, context, &cache);
  };

  // The loss is y . dy for a random dy, so its gradient with respect to y is dy.
  const auto dy = context.make<double>(run_forward());
  Random random(4);
  for (double& value : dy.values()) value = random.normal();
  const auto compute_loss = [&] {
    const auto y = run_forward();
    double sum = 0;
    for (Index i = 0; i < y.size(); ++i) sum += y.data()[i] * dy.data()[i];
    return sum;
  };

  // Run backward twice, to verify that it accumulates into `grad` instead of overwriting it.
  L grad = layer;
  zero_gradients(grad);
  layer.backward(dy, context, cache, grad);
  const auto dx = layer.backward(dy, context, cache, grad);

  GradientReport report;
  check_gradient_values("input", x.values(), dx.values(), compute_loss, report, sample_count);
  const auto gradients = collect_parameters(grad);
  std::size_t parameter_index = 0;
  for_each_parameter(layer, [&](const std::string& name, Parameter<double>& parameter) {
    const auto gradient = as_span(gradients[parameter_index++]->value);
    if (parameter.kind == Kind::buffer) return;
    for (double& value : gradient) value /= 2;
    check_gradient_values(name, as_span(parameter.value), gradient, compute_loss, report, sample_count);
  });
  return report;
}

}  // namespace kinegraph::testing
