// Defines a custom layer, and checks its backward pass against finite differences.
#include <iostream>
#include <kinegraph/layers/elementwise.hpp>
#include <kinegraph/testing/gradient_check.hpp>

namespace kg = kinegraph;
using kg::Index;

/// Swish, with a learned slope for each channel:  y = x s,  where s = sigmoid(slope x).
template <class T>
struct Swish {
  using Scalar = T;
  kg::Parameter<T> slope;

  explicit Swish(Index channels) : slope(kg::Parameter<T>::constant({channels}, kg::Kind::bias, 1)) {}

  /// The values that forward saves for backward.
  struct Cache {
    kg::Activation<T> x;
  };

  /// A row is one joint in one frame. `cache` is null in inference.
  kg::Activation<T> forward(kg::Activation<T> x, kg::Context& context, Cache* cache = nullptr) const {
    if (cache) cache->x = x;
    auto y = context.make<T>(x);
    for (Index row = 0; row < x.rows(); ++row) {
      for (Index c = 0; c < x.channels; ++c) y(row, c) = x(row, c) * kg::sigmoid(slope[c] * x(row, c));
    }
    return y;
  }

  /// The sigmoid's derivative is s (1 - s). So its argument's gradient is  d = dy x s (1 - s),  and
  ///   dslope = the sum of d x,  dx = dy s + d slope.
  kg::Activation<T> backward(kg::Activation<T> dy, kg::Context& context, const Cache& cache,
                             Swish& grad) const {
    const auto& x = cache.x;
    auto dx = context.make<T>(x);
    for (Index row = 0; row < x.rows(); ++row) {
      for (Index c = 0; c < x.channels; ++c) {
        const T s = kg::sigmoid(slope[c] * x(row, c)), d = dy(row, c) * x(row, c) * s * (1 - s);
        grad.slope[c] += d * x(row, c);  // backward accumulates into `grad`, and never overwrites it
        dx(row, c) = dy(row, c) * s + d * slope[c];
      }
    }
    return dx;
  }

  /// Lists the parameters for saving, loading, the optimisers and the gradient check.
  void visit(this auto& self, auto&& f) { f("slope", self.slope); }
};

int main() {
  kg::Context context;
  // Two clips, of nine and four frames, with three joints and eight channels.
  const auto x = kg::testing::random_input(context, {9, 4}, 3, 8);
  const auto report = kg::testing::check_gradients(Swish<double>(8), x, context);
  std::cout << "the largest error is " << report.error << ", in " << report.where << '\n';
  return report.error < 1e-6 ? 0 : 1;  // fails if a term is removed from backward
}
