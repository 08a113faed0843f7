#pragma once

#include <cmath>

#include "kinegraph/kernels/float/packing.hpp"
#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// Whether a batch norm ends in a ReLU. Fusing them saves one memory pass in both forward and backward.
enum class Relu { no, yes };

/// y = weight (x - mean) / sqrt(variance + epsilon) + bias, for each channel. Training takes the mean and
/// variance over all rows of the batch; evaluation, or a frozen layer, takes their running averages.
template <class T>
struct BatchNorm {
  using Scalar = T;
  static constexpr T kEpsilon = static_cast<T>(1e-5);

  Parameter<T> weight, bias, running_mean, running_var;  ///< [channels]
  Relu relu;
  bool frozen = false;  ///< use the running averages in training too, and do not update them

  explicit BatchNorm(Index channels, Relu fused_relu = Relu::no)
      : weight(Parameter<T>::constant({channels}, Kind::bias, 1)),
        bias(Parameter<T>::constant({channels}, Kind::bias, 0)),
        running_mean(Parameter<T>::constant({channels}, Kind::buffer, 0)),
        running_var(Parameter<T>::constant({channels}, Kind::buffer, 1)),
        relu(fused_relu) {}

  /// The per-channel coefficients of y = (x - mean) scale + bias.
  struct Statistics {
    Buffer<T> mean, variance, scale;
    Index rows = 0;  ///< in the global batch; 0 for running averages, which do not depend on x
  };
  struct Cache {
    Activation<T> x;
    Statistics statistics;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    require_channels("batch norm", x, weight.size());
    const bool use_batch_statistics = uses_batch_statistics(context, cache);
    if (!cache && !use_batch_statistics)
      return normalise(std::move(x), running_mean.data(), get_inference_epilogue().scale, context);
    const Cache pass_cache{
        x, use_batch_statistics ? compute_batch_statistics(x, context) : copy_running_statistics(context)};
    if (use_batch_statistics && context.batch_statistics) report_statistics(pass_cache.statistics, context);
    if (cache) *cache = pass_cache;
    return recompute_output(pass_cache, context);
  }

  /// Recomputes the output of the forward pass that filled `cache`. It costs one memory pass, so the next
  /// layer need not store its input.
  Activation<T> recompute_output(const Cache& cache, Context& context) const {
    return normalise(cache.x, cache.statistics.mean.data(), cache.statistics.scale.data(), context);
  }

  /// Returns forward(layer.forward(x)), fused into one kernel in inference.
  template <class L>
  Activation<T> after(const L& layer, Activation<T> x, Context& context, L::Cache* layer_cache,
                      Cache* cache) const {
    return after(
        [&](Epilogue<T> epilogue) { return layer.forward(std::move(x), context, layer_cache, epilogue); },
        context, cache);
  }

  /// Returns forward(x), where x = `compute_input(epilogue)`. In inference the statistics are constant, so
  /// the kernel that computes x applies them in its epilogue.
  Activation<T> after(const auto& compute_input, Context& context, Cache* cache) const {
    return cache || uses_batch_statistics(context, cache)
               ? forward(compute_input(Epilogue<T>{}), context, cache)
               : compute_input(get_inference_epilogue());
  }

  /// With u = x - mean, and dz = dy after the ReLU's mask, over n rows:
  ///   dbias = sum(dz),  dweight = sum(dz u) / sqrt(variance + epsilon),
  ///   dx = scale (dz - sum(dz) / n - u sum(dz u) / (n (variance + epsilon))).
  /// The last two terms arise because the batch's mean and variance depend on x too. With running averages
  /// they vanish.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, BatchNorm& grad) const {
    const auto& x = cache.x;
    const T *mean = cache.statistics.mean.data(), *scale = cache.statistics.scale.data(),
            *shift = bias.data();
    const auto compute_dz = [&](Row row, auto c, const auto& u) KINEGRAPH_INLINE_LAMBDA {
      return relu == Relu::yes ? mask_if_positive(u * at(scale, c) + at(shift, c), dy(row, c)) : dy(row, c);
    };
    const auto sums = kernels::sum_over_batch(context, x, 2, [&](Row row, auto channels, Sums<T> sum) {
      channels.for_each([&](auto c) {
        const auto u = x(row, c) - at(mean, c);
        const auto d = compute_dz(row, c, u);
        sum(0, c) += d;
        sum(1, c) += d * u;
      });
    });

    for (Index c = 0; c < x.channels; ++c) {
      grad.bias[c] += sums(0, c);
      grad.weight[c] += sums(1, c) / std::sqrt(cache.statistics.variance[c] + kEpsilon);
    }
    if (context.team && cache.statistics.rows > 0) context.team->sum(sums.values());
    const auto n = static_cast<T>(cache.statistics.rows);
    for (Index c = 0; c < x.channels; ++c) {
      sums(0, c) = n > 0 ? sums(0, c) / n : 0;
      sums(1, c) = n > 0 ? sums(1, c) / (n * (cache.statistics.variance[c] + kEpsilon)) : 0;
    }

    auto dx = context.reuse(dy);
    kernels::for_each_value(context, dx, [&](Row row, auto c) {
      const auto u = x(row, c) - at(mean, c);
      dx(row, c) = at(scale, c) * (compute_dz(row, c, u) - sums(0, c) - u * sums(1, c));
    });
    return dx;
  }

  void prepare(const Target& /*target*/) {
    const Index channels = weight.size();
    T* scale = inference_coefficients_.resize(2 * channels);
    for (Index c = 0; c < channels; ++c) {
      scale[c] = weight[c] / std::sqrt(running_var[c] + kEpsilon);
      scale[channels + c] = bias[c] - running_mean[c] * scale[c];
    }
  }

  void visit(this auto& self, auto&& f) {
    f("weight", self.weight);
    f("bias", self.bias);
    f("running_mean", self.running_mean);
    f("running_var", self.running_var);
  }

 private:
  bool uses_batch_statistics(const Context& context, const Cache* cache) const {
    return !frozen && context.is_training(cache);
  }

  Statistics copy_running_statistics(Context& context) const {
    const auto copy_to_buffer = [&](const T* values) {
      auto buffer = context.arena.allocate<T>(weight.size());
      std::copy_n(values, weight.size(), buffer.data());
      return buffer;
    };
    return {copy_to_buffer(running_mean.data()), copy_to_buffer(running_var.data()),
            copy_to_buffer(get_inference_epilogue().scale)};
  }

  /// The running variance follows the unbiased estimate, as in PyTorch.
  void report_statistics(const Statistics& statistics, Context& context) const {
    const auto append_statistic = [&](const Parameter<T>& running_average, const auto& get_value) {
      const auto values = context.arena.allocate<double>(weight.size());
      for (Index c = 0; c < weight.size(); ++c) values[c] = get_value(c);
      context.batch_statistics->push_back({&running_average, values});
    };
    const auto n = static_cast<T>(statistics.rows);
    append_statistic(running_mean, [&](Index c) { return statistics.mean[c]; });
    if (n > 1) append_statistic(running_var, [&](Index c) { return statistics.variance[c] * n / (n - 1); });
  }

  Activation<T> normalise(Activation<T> x, const T* mean, const T* scale, Context& context) const {
    const T* shift = bias.data();
    auto y = context.reuse(x);
    kernels::for_each_value(context, y, [&](Row row, auto c) {
      const auto z = (x(row, c) - at(mean, c)) * at(scale, c) + at(shift, c);
      y(row, c) = relu == Relu::yes ? mask_if_positive(z, z) : z;
    });
    return y;
  }

  Epilogue<T> get_inference_epilogue() const {
    return {inference_coefficients_.data(), inference_coefficients_.data() + weight.size(),
            relu == Relu::yes};
  }

  /// Computes mean and variance in one pass. E[x^2] - E[x]^2 suffers catastrophic cancellation for data far
  /// from zero, such as pixels, so x is first shifted by the mean of `kSampleCount` evenly spaced rows.
  Statistics compute_batch_statistics(const Activation<T>& x, Context& context) const {
    constexpr Index kSampleCount = 16;
    const auto allocate_per_channel = [&] { return context.arena.allocate<T>(x.channels); };
    Statistics result{allocate_per_channel(), allocate_per_channel(), allocate_per_channel(), x.rows()};
    T* mean = result.mean.data();
    std::fill_n(mean, x.channels, T{0});
    for (Index sample = 0; sample < kSampleCount; ++sample) {
      const T* values = &x(sample * x.rows() / kSampleCount, 0);
      for (Index c = 0; c < x.channels; ++c) mean[c] += values[c] / kSampleCount;
    }
    const auto sums = kernels::sum_over_batch(context, x, 2, [&](Row row, auto channels, Sums<T> sum) {
      channels.for_each([&](auto c) {
        const auto u = x(row, c) - at(mean, c);
        sum(0, c) += u;
        sum(1, c) += u * u;
      });
    });
    const auto n = static_cast<T>(x.rows());
    for (Index c = 0; c < x.channels; ++c) {
      const T offset = sums(0, c) / n;
      mean[c] += offset;
      result.variance[c] = std::max(sums(1, c) / n - offset * offset, T{0});
    }
    if (context.team) all_reduce_statistics(result, context);
    for (Index c = 0; c < x.channels; ++c)
      result.scale[c] = weight[c] / std::sqrt(result.variance[c] + kEpsilon);
    return result;
  }

  /// Combines all ranks' statistics through sums of x and of x^2, for which double precision is sufficient.
  void all_reduce_statistics(Statistics& statistics, Context& context) const {
    const Index channels = weight.size();
    const auto sums = context.arena.allocate<double>(2 * channels + 1);
    const double rows = sums[2 * channels] = static_cast<double>(statistics.rows);
    for (Index c = 0; c < channels; ++c) {
      sums[c] = rows * statistics.mean[c];
      sums[channels + c] = rows * statistics.variance[c] + sums[c] * statistics.mean[c];
    }
    context.team->sum(sums.span());
    statistics.rows = static_cast<Index>(sums[2 * channels]);
    for (Index c = 0; c < channels; ++c) {
      const double mean = sums[c] / sums[2 * channels];
      statistics.mean[c] = static_cast<T>(mean);
      statistics.variance[c] =
          static_cast<T>(std::max(sums[channels + c] / sums[2 * channels] - mean * mean, 0.0));
    }
  }

  kernels::AlignedBuffer<T>
      inference_coefficients_;  // for inference: [channels] scales, then [channels] shifts
};

/// Batch norm with its own statistics for each joint and channel, as a network's first layer.
template <class T>
struct InputNorm {
  using Scalar = T;
  using Cache = BatchNorm<T>::Cache;

  Index joints, channels;
  BatchNorm<T> norm;

  InputNorm(Index joint_count, Index channel_count)
      : joints(joint_count), channels(channel_count), norm(joints * channels) {}

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    require_joints("the model", x, joints);
    require_channels("the model", x, channels);
    return norm.forward(std::move(x).with_joints(1), context, cache).with_joints(joints);
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, InputNorm& grad) const {
    return norm.backward(std::move(dy).with_joints(1), context, cache, grad.norm).with_joints(joints);
  }

  void visit(this auto& self, auto&& f) { f("", self.norm); }
};

}  // namespace kinegraph
