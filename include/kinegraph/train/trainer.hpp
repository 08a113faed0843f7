#pragma once

// The training loop, for any layer and any task.

#include <functional>
#include <numeric>
#include <span>

#include "kinegraph/layers/layer.hpp"
#include "kinegraph/loss/loss.hpp"
#include "kinegraph/train/optimiser.hpp"

namespace kinegraph {

template <class T>
struct Batch {
  Activation<T> input;
  std::function<Loss<T>(const Activation<T>& output)> loss;
};

/// The step sizes of one update.
struct Rates {
  double learning;
  double statistics = 0.1;  ///< how far the running statistics move toward the batch's
};

/// A task that appends `get_generated_count()` generated examples to each batch. `generated` holds their
/// positions in the whole batch, of which a rank may get only a part.
template <class D, class T>
concept GeneratingTask =
    requires(const D task, std::span<const Index> examples, Range generated, Random random, Context context) {
      { task.get_generated_count() } -> std::convertible_to<Index>;
      { task.batch(examples, generated, random, context) } -> std::same_as<Batch<T>>;
    };

/// A training task: `size()` examples, and a batch of any of them. A task that also has `length(example)`
/// gets batches of similar length.
template <class D, class T>
concept Task =
    requires(const D task) {
      { task.size() } -> std::convertible_to<Index>;
    } && (GeneratingTask<D, T> ||
          requires(const D task, std::span<const Index> examples, Random random, Context context) {
            { task.batch(examples, random, context) } -> std::same_as<Batch<T>>;
          });

/// The loss or the weights are no longer finite.
struct DivergenceError : Error {
  using Error::Error;
};

struct Progress {
  Index epoch = 0, epochs = 0;  ///< the current epoch counts from 1
  Index step = 0, steps = 0;    ///< completed, and total
  double loss = 0;              ///< the mean over this epoch so far
  bool epoch_done = false;
  bool is_calibration = false;  ///< of a second, short run, for calibration
};

namespace detail {

/// Shuffles the examples into batches of nearly equal size: a tiny last one would destabilise batch norm.
std::vector<std::vector<Index>> plan_epoch(const auto& task, Index batch_count, Random random) {
  std::vector<Index> order(task.size());
  std::ranges::iota(order, 0);
  random.shuffle(order);
  std::vector<std::vector<Index>> plan(batch_count);
  const auto get_batch_begin = [&](Index b) {
    return order.begin() + partition_range(task.size(), b, batch_count).begin;
  };
  if constexpr (requires { task.length(0); }) {
    // Sorted within a few batches only, so that batch composition still changes from epoch to epoch.
    constexpr Index kBatchesPerBucket = 4;
    for (Index b = 0; b < batch_count; b += kBatchesPerBucket) {
      std::stable_sort(get_batch_begin(b), get_batch_begin(std::min(batch_count, b + kBatchesPerBucket)),
                       [&](Index x, Index y) { return task.length(x) < task.length(y); });
    }
  }
  for (Index b = 0; b < batch_count; ++b) plan[b].assign(get_batch_begin(b), get_batch_begin(b + 1));
  random.shuffle(plan);
  return plan;
}

/// All-reduces the gradients, in one message.
template <class T>
void sum_gradients(std::vector<Parameter<T>*> gradients, Context& context) {
  std::erase_if(gradients, [](const Parameter<T>* gradient) { return gradient->kind == Kind::buffer; });
  Index count = 0;
  for (const auto* gradient : gradients) count += gradient->size();
  const auto buffer = context.arena.allocate<T>(count);
  T* next = buffer.data();
  for (const auto* gradient : gradients) next = std::copy_n(gradient->data(), gradient->size(), next);
  context.team->sum(buffer.span());
  next = buffer.data();
  for (auto* gradient : gradients)
    std::copy_n(std::exchange(next, next + gradient->size()), gradient->size(), gradient->data());
}

/// Moves each running average among `parameters` toward its batch statistic, by the fraction `rate`.
template <class T>
void update_running_statistics(const std::vector<Parameter<T>*>& parameters,
                               const std::vector<BatchStatistic>& statistics, T rate) {
  for (const auto& [running_average, values] : statistics) {
    const auto match = std::ranges::find(parameters, running_average);
    if (match == parameters.end()) continue;
    Parameter<T>& average = **match;
    for (Index i = 0; i < average.size(); ++i) average[i] += rate * (static_cast<T>(values[i]) - average[i]);
  }
}

/// The examples at the `positions` of a batch, in which the generated examples follow `examples`.
template <class T, class D>
Batch<T> make_batch_slice(const D& task, std::span<const Index> examples, Range positions, Random random,
                          Context& context) {
  const Index count = std::ssize(examples), begin = std::min(positions.begin, count);
  const auto selected = examples.subspan(begin, std::min(positions.end, count) - begin);
  if constexpr (GeneratingTask<D, T>) {
    return task.batch(selected, {std::max(positions.begin, count), std::max(positions.end, count)}, random,
                      context);
  } else {
    return task.batch(selected, random, context);
  }
}

}  // namespace detail

template <Layer M>
class Trainer {
 public:
  using T = typename M::Scalar;

  M model;
  Optimiser<T> optimiser;

  /// Starts from the weights of `initial_model`.
  Trainer(M initial_model, const Recipe& recipe)
      : model(std::move(initial_model)), optimiser(model, recipe), recipe_(recipe), gradient_(model) {
    zero_gradients(gradient_);
    prepare(model);
  }

  /// Forward, loss, backward, update. If the loss is not finite, nothing changes.
  /// In a team, `batch` is this rank's part, and `batch_fraction` is its fraction of the global batch.
  double step(const Batch<T>& batch, Rates rates, Context& context, double batch_fraction = 1) {
    std::vector<BatchStatistic> statistics;
    const ModeScope training(context, Mode::training, &statistics);
    typename M::Cache cache;
    Loss<T> loss = batch.loss(model.forward(batch.input, context, &cache));
    if (context.team) {
      for (T& gradient : loss.gradient.values()) gradient *= static_cast<T>(batch_fraction);
      context.team->sum(std::span(&(loss.value *= batch_fraction), 1));
    }
    if (!std::isfinite(loss.value)) {
      throw DivergenceError(std::format("the loss became {} at step {}",
                                        std::isnan(loss.value) ? "NaN" : "infinite",
                                        optimiser.state.steps + 1));
    }
    model.backward(std::move(loss.gradient), context, cache, gradient_);
    if (context.team) detail::sum_gradients(collect_parameters(gradient_), context);
    const auto parameters = collect_parameters(model);
    optimiser.step(parameters, collect_parameters(gradient_), rates.learning, context.threads);
    detail::update_running_statistics(parameters, statistics, static_cast<T>(rates.statistics));
    prepare(model, {context.threads});
    return loss.value;
  }

  /// Trains until the recipe's last epoch, and calls `on_step` after each step. Everything random is keyed
  /// by the seed and the step, so a trainer restored to the end of an epoch resumes deterministically.
  /// In a team, the recipe's batch is the global batch, and all ranks must start from the same weights.
  template <Task<T> D>
  void run(const D& task, Context& context, const std::function<void(const Progress&)>& on_step = {}) {
    require(task.size() > 0, "the task has 0 examples, expected at least 1");
    const Index batch_count = recipe_.get_batch_count(task.size()),
                epoch_count = recipe_.get_epoch_count(task.size());
    require(!context.team || task.size() / batch_count >= context.team->size,
            "a batch of {} examples is too small to give each rank one", task.size() / batch_count);
    const Random seed(recipe_.seed);
    for (Index epoch = optimiser.state.steps / batch_count; epoch < epoch_count; ++epoch) {
      const Random random = seed.fork(epoch);
      const auto plan = detail::plan_epoch(task, batch_count, random.fork(batch_count));
      double loss_sum = 0;
      for (Index b = 0; b < batch_count; ++b) {
        Index global_batch_size = std::ssize(plan[b]);
        if constexpr (GeneratingTask<D, T>) global_batch_size += task.get_generated_count();
        const Range local_range =
            context.team ? partition_range(global_batch_size, context.team->rank, context.team->size)
                         : Range{0, global_batch_size};
        const Batch<T> batch =
            detail::make_batch_slice<T>(task, plan[b], local_range, random.fork(b).fork(0), context);
        context.first_clip = local_range.begin;
        context.random = random.fork(b).fork(1);
        const Index step_index = optimiser.state.steps;
        Rates rates{recipe_.get_learning_rate(step_index, epoch_count * batch_count)};
        // The first batches are averaged evenly, or a short run would keep some of the starting variance.
        rates.statistics = std::max(rates.statistics, 1 / static_cast<double>(step_index + 1));
        loss_sum += step(batch, rates, context,
                         static_cast<double>(local_range.size()) / static_cast<double>(global_batch_size));
        const bool is_last_batch = b + 1 == batch_count;
        if (is_last_batch) require_finite_model(batch.input, context);
        if (!on_step) continue;
        on_step({epoch + 1, epoch_count, optimiser.state.steps, epoch_count * batch_count,
                 loss_sum / static_cast<double>(b + 1), is_last_batch});
      }
    }
  }

 private:
  /// An epoch's last update is saved before any later loss could detect divergence, so it is checked here.
  void require_finite_model(const Activation<T>& x, Context& context) const {
    const ModeScope evaluation(context, Mode::evaluation);
    bool is_finite = all_finite(model.forward(x, context).values());
    for (const auto* parameter : collect_parameters(model))
      is_finite = is_finite && all_finite(as_span(parameter->value));
    if (!is_finite)
      throw DivergenceError(
          std::format("the model became NaN or infinite at step {}", optimiser.state.steps));
  }

  Recipe recipe_;
  M gradient_;
};

}  // namespace kinegraph
