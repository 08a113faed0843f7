#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

#include "kinegraph/core/index.hpp"

namespace kinegraph {

/// SplitMix64. A stream is identified by its keys, as in `Random(seed).fork(epoch).fork(sample)`, so its
/// output depends neither on threads nor on earlier draws, and a checkpoint need not store it.
/// The distributions are implemented here because those of <random> differ between standard libraries.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  [[nodiscard]] Random fork(std::uint64_t key) const {
    return Random(mix_bits(mix_bits(state_ + kIncrement) ^ key));
  }

  std::uint64_t next_bits() { return mix_bits(state_ += kIncrement); }
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(next_bits() >> 11) * 0x1p-53;
  }
  /// Uniform in [-limit, limit).
  double symmetric(double limit) { return uniform(-limit, limit); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
  bool bernoulli(double probability) { return uniform() < probability; }
  Index uniform_index(Index count) {
    return static_cast<Index>(next_bits() % static_cast<std::uint64_t>(count));
  }

  void shuffle(auto& items) {
    for (Index i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[uniform_index(i)]);
  }

 private:
  static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;

  static std::uint64_t mix_bits(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

}  // namespace kinegraph
