#pragma once

#include <cmath>

#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// y = weight u + bias, where u = (x - mean) / sqrt(variance + epsilon) over the channels of one row.
/// Unlike batch norm it normalises each row independently, so training and inference are identical.
template <class T>
struct LayerNorm {
  using Scalar = T;
  Parameter<T> weight, bias;  ///< [channels]
  T epsilon;

  explicit LayerNorm(Index channels, double variance_epsilon = 1e-5)
      : weight(Parameter<T>::constant({channels}, Kind::bias, 1)),
        bias(Parameter<T>::constant({channels}, Kind::bias, 0)),
        epsilon(static_cast<T>(variance_epsilon)) {}

  struct Cache {
    Activation<T> x;
    Activation<T> moments;  ///< for each row, the mean and 1 / sqrt(variance + epsilon)
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    require_channels("layer norm", x, weight.size());
    const auto moments = context.make<T>(x.with_channels(2));
    if (cache) *cache = {x, moments};
    const auto n = static_cast<T>(x.channels);
    auto y = context.reuse(x);
    kernels::for_each_row(context, x, [&](Row row, auto channels) {
      const T mean = channels.sum([&](auto c) { return x(row, c); }) / n;
      const T variance = channels.sum([&](auto c) { return (x(row, c) - mean) * (x(row, c) - mean); }) / n;
      const T scale = 1 / std::sqrt(variance + epsilon);
      moments(row, 0) = mean;
      moments(row, 1) = scale;
      channels.for_each([&](auto c) { y(row, c) = (x(row, c) - mean) * scale * weight[c] + bias[c]; });
    });
    return y;
  }

  /// dweight = sum(dy u) and dbias = sum(dy), over the rows. With du = dy weight, and means over a row:
  ///   dx = (du - mean(du) - u mean(du u)) / sqrt(variance + epsilon).
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, LayerNorm& grad) const {
    const auto& x = cache.x;
    const auto n = static_cast<T>(x.channels);
    auto dx = context.reuse(dy);
    const auto sums = kernels::sum_over_batch(context, x, 2, [&](Row row, auto channels, Sums<T> sum) {
      const T mean = cache.moments(row, 0), scale = cache.moments(row, 1);
      const T mean_du = channels.sum([&](auto c) { return dy(row, c) * weight[c]; }) / n;
      const T mean_du_u =
          channels.sum([&](auto c) { return dy(row, c) * weight[c] * (x(row, c) - mean); }) * scale / n;
      channels.for_each([&](auto c) {
        const auto u = (x(row, c) - mean) * scale;
        sum(0, c) += dy(row, c) * u;
        sum(1, c) += dy(row, c);
        dx(row, c) = (dy(row, c) * weight[c] - mean_du - u * mean_du_u) * scale;
      });
    });
    for (Index c = 0; c < x.channels; ++c) {
      grad.weight[c] += sums(0, c);
      grad.bias[c] += sums(1, c);
    }
    return dx;
  }

  void visit(this auto& self, auto&& f) {
    f("weight", self.weight);
    f("bias", self.bias);
  }
};

}  // namespace kinegraph
