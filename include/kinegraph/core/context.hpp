#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "kinegraph/core/activation.hpp"
#include "kinegraph/core/random.hpp"
#include "kinegraph/core/team.hpp"
#include "kinegraph/core/threads.hpp"

namespace kinegraph {

/// Whether a forward pass applies dropout and normalises with batch statistics.
enum class Mode : std::uint8_t {
  automatic,   ///< training if the pass fills a cache, and evaluation otherwise
  training,    ///< dropout and batch statistics, with or without a cache
  evaluation,  ///< no dropout, and running statistics; `backward` then differentiates the inference function
};

/// A statistic of one batch, toward which the training loop moves a running average.
struct BatchStatistic {
  const void* running_average;  ///< the address of a `Parameter` of `Kind::buffer`
  Buffer<double> values;
};

/// The per-caller execution state. Models hold none of it, so threads with separate contexts can share a
/// model.
struct Context {
  int threads = get_default_thread_count();
  Arena arena{};
  /// Dropout's generator. The training loop keys it by step; a layer draws one key and forks it by clip.
  Random random{0};
  /// For distributed training: the process group, and this rank's clip offset in the global batch.
  Team* team = nullptr;
  Index first_clip = 0;
  Mode mode = Mode::automatic;
  /// If set, batch norms append their batch statistics to it.
  std::vector<BatchStatistic>* batch_statistics = nullptr;
  /// If set, it is called with the weights of each attention over "scales", "time" or "joints".
  const FunctionRef<void(const char*, const Activation<float>&)>* on_attention = nullptr;

  /// Resolves `mode` for a forward pass with this `cache` argument.
  bool is_training(const void* cache) const {
    return mode == Mode::automatic ? cache != nullptr : mode == Mode::training;
  }

  template <class T>
  void report_attention(const char* axis, const Activation<T>& weights) const {
    if constexpr (std::is_same_v<T, float>) {
      if (on_attention) (*on_attention)(axis, weights);
    }
  }

  /// Allocates an uninitialised activation.
  template <class T>
  Activation<T> make(Shape shape) {
    return {std::move(shape), arena};
  }

  template <class T>
  Activation<T> zeros(Shape shape) {
    auto x = make<T>(std::move(shape));
    fill_with_zeros(x.values());
    return x;
  }
  template <class T>
  void fill_with_zeros(std::span<T> values) const {
    parallel_ranges(threads, std::ssize(values), 1,
                    [&](Range range) { std::fill_n(values.data() + range.begin, range.size(), T{0}); });
  }

  /// Returns the output buffer for an elementwise function of `x`: `x` if unshared, else a new allocation.
  /// So the same forward code runs in place for inference, and preserves `x` once a cache references it.
  template <class T>
  Activation<T> reuse(const Activation<T>& x) {
    return x.unique() ? x : make<T>(x);
  }
};

/// Sets a context's `mode` and `batch_statistics` for the duration of a scope.
class ModeScope {
 public:
  ModeScope(Context& context, Mode mode, std::vector<BatchStatistic>* batch_statistics = nullptr)
      : context_(context),
        previous_mode_(std::exchange(context.mode, mode)),
        previous_statistics_(std::exchange(context.batch_statistics, batch_statistics)) {}
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;
  ~ModeScope() {
    context_.mode = previous_mode_;
    context_.batch_statistics = previous_statistics_;
  }

 private:
  Context& context_;
  Mode previous_mode_;
  std::vector<BatchStatistic>* previous_statistics_;
};

}  // namespace kinegraph
