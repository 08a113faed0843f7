#pragma once

#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// In training, zeroes each value with probability `rate` and scales the rest to preserve the mean.
template <class T>
struct Dropout {
  using Scalar = T;

  double rate;

  explicit Dropout(double probability) : rate(probability) { require_in_range("dropout", rate, 0, 0.99); }

  struct Cache {
    Activation<T> mask;  ///< 0 or 1 / (1 - rate); empty if nothing was dropped
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    const auto mask = context.is_training(cache) && rate > 0 ? draw_mask(x, context) : Activation<T>();
    if (cache) cache->mask = mask;
    return apply_mask(std::move(x), mask, context);
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Dropout& /*grad*/) const {
    return apply_mask(std::move(dy), cache.mask, context);
  }

  /// Fills `mask` with 0 or 1 / (1 - rate). Each 64-bit draw determines four values.
  void draw(T* mask, Index count, Random& random) const {
    const auto threshold = static_cast<std::uint16_t>(rate * 0x1p16);
    const T mask_values[] = {0, static_cast<T>(1 / (1 - rate))};
    for (Index i = 0; i < count;) {
      std::uint64_t bits = random.next_bits();
      for (const Index end = std::min(count, i + 4); i < end; ++i, bits >>= 16) {
        mask[i] = mask_values[static_cast<std::uint16_t>(bits) >= threshold ? 1 : 0];
      }
    }
  }

  void visit(this auto& /*self*/, auto&& /*f*/) {}

 private:
  Activation<T> draw_mask(const Shape& shape, Context& context) const {
    auto mask = context.make<T>(shape);
    const Random base_generator(context.random.next_bits());
    parallel_for(context.threads, shape.clips.count(), 8 * shape.size() / shape.clips.count(),
                 [&](Index clip) {
                   Random random = base_generator.fork(context.first_clip + clip);
                   const Range frames = shape.clips[clip];
                   draw(mask.frame(frames.begin), frames.size() * shape.joints * shape.channels, random);
                 });
    return mask;
  }

  static Activation<T> apply_mask(Activation<T> x, const Activation<T>& mask, Context& context) {
    if (mask.data() == nullptr) return x;
    auto y = context.reuse(x);
    kernels::for_each_value(context, y, [&](Row row, auto c) { y(row, c) = x(row, c) * mask(row, c); });
    return y;
  }
};

}  // namespace kinegraph
