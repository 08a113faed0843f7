#pragma once

#include "support.hpp"

/// Checks a layer's gradients in double by finite differences, then its float forward and backward passes
/// against the double ones on every instruction set. `make_layer(T{})` builds the layer for a scalar type.
void check_layer(const auto& make_layer, Index joints, Index channels,
                 const std::vector<Index>& lengths = {13, 1, 6}) {
  Context context{2};
  auto double_layer = make_layer(double{});
  static_assert(Layer<decltype(double_layer)>);
  const GradientReport report =
      check_gradients(double_layer, random_input(context, lengths, joints, channels), context, 12);
  CHECK_MESSAGE(report.error < 1e-6, report.where);

  // Returns y, dx and the concatenated parameter gradients.
  const auto run_passes = [&]<class L>(L layer) {
    using T = L::Scalar;
    randomise_parameters(layer);
    L grad = layer;
    zero_gradients(grad);
    typename L::Cache cache;
    context.random = Random(5);
    const auto y = layer.forward(random_input<T>(context, lengths, joints, channels), context, &cache);
    std::vector<std::vector<T>> results{copy_to_vector(y.values())};
    auto dy = context.make<T>(y);
    for (Index i = 0; i < dy.size(); ++i) dy.data()[i] = static_cast<T>(std::sin(i));
    results.push_back(copy_to_vector(layer.backward(std::move(dy), context, cache, grad).values()));
    results.emplace_back(1, 1);
    for (const auto* parameter : collect_parameters(grad)) {
      results.back().append_range(as_span(parameter->value));
    }
    return results;
  };
  const auto expected = run_passes(double_layer);
  for_each_isa([&] {
    const auto actual = run_passes(make_layer(float{}));
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK(compute_relative_error(actual[i], expected[i]) < 2e-4);
  });
}
