#pragma once

#include <cmath>
#include <vector>

#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// Adds sin(t w_i) to channel 2i and cos(t w_i) to channel 2i + 1 of a clip's step t, where
/// w_i = 10000^(-2i / width). Without them, attention is permutation-equivariant over the steps.
template <class T>
struct SinusoidalPositions {
  using Scalar = T;

  explicit SinusoidalPositions(Index width) {
    require(width % 2 == 0, "sinusoidal positions need an even width, not {}", width);
    for (Index c = 0; c < width; c += 2) {
      const double w = std::pow(10000.0, -static_cast<double>(c) / static_cast<double>(width));
      rotation_.insert(rotation_.end(), {std::sin(w), std::cos(w)});
    }
  }

  struct Cache {};

  Activation<T> forward(Activation<T> x, Context& context, Cache* /*cache*/ = nullptr) const {
    require_joints("a positional encoding", x, 1);
    require_channels("a positional encoding", x, std::ssize(rotation_));
    auto y = context.reuse(x);
    const auto encodings = context.arena.allocate<double>(x.clips.count() * x.channels);
    parallel_for(context.threads, x.clips.count(), 8 * x.size() / x.clips.count(), [&](Index clip) {
      double* encoding = &encodings[clip * x.channels];
      for (Index c = 0; c < x.channels; ++c) encoding[c] = static_cast<double>(c % 2);
      for (Index t = x.clips[clip].begin; t < x.clips[clip].end; ++t) {
        for (Index c = 0; c < x.channels; c += 2) {
          const double sine = encoding[c], cosine = encoding[c + 1];
          y(t, c) = x(t, c) + static_cast<T>(sine);
          y(t, c + 1) = x(t, c + 1) + static_cast<T>(cosine);
          // Rotating the pair by w_i gives the next step's, and is much cheaper than calling std::sin.
          encoding[c] = sine * rotation_[c + 1] + cosine * rotation_[c];
          encoding[c + 1] = cosine * rotation_[c + 1] - sine * rotation_[c];
        }
      }
    });
    return y;
  }

  /// A constant was added, so the gradient passes unchanged.
  Activation<T> backward(Activation<T> dy, Context& /*context*/, const Cache& /*cache*/,
                         SinusoidalPositions& /*grad*/) const {
    return dy;
  }

  void visit(this auto& /*self*/, auto&& /*f*/) {}

 private:
  std::vector<double> rotation_;  // sin(w_i), cos(w_i)
};

}  // namespace kinegraph
