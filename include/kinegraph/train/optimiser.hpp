#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "kinegraph/core/parameter.hpp"
#include "kinegraph/kernels/loops.hpp"
#include "kinegraph/layers/layer.hpp"
#include "kinegraph/train/recipe.hpp"

namespace kinegraph {

/// SGD with momentum, Adam and AdamW, by PyTorch's formulas. Only weights decay: biases and norms do not.
template <class T>
class Optimiser {
 public:
  /// What a checkpoint must keep. There is a moment for each parameter, in the order of `collect_parameters`.
  struct State {
    Index steps = 0;
    std::vector<Tensor<T>> first{}, second{};  ///< SGD has no second moments
  };
  State state;

  Optimiser(const Layer auto& model, Recipe recipe)
      : Optimiser(collect_parameters(model), std::move(recipe)) {}
  Optimiser(const std::vector<const Parameter<T>*>& parameters, Recipe recipe) : recipe_(std::move(recipe)) {
    recipe_.check();
    for (const auto* parameter : parameters) {
      state.first.push_back(make_filled_tensor<T>(get_dimensions(parameter->value), 0));
      for (Index begin = 0; begin < parameter->size(); begin += kChunkSize) {
        chunks_.push_back({state.first.size() - 1, begin, std::min(kChunkSize, parameter->size() - begin)});
      }
    }
    if (recipe_.optimiser != "sgd") state.second = state.first;
  }

  /// Moves the parameters against their gradient. Buffers are left as they are.
  /// It leaves the gradient at zero, ready for the next backward pass.
  template <Layer M>
  void step(M& model, M& gradient, double learning_rate, int threads) {
    step(collect_parameters(model), collect_parameters(gradient), learning_rate, threads);
  }

  void step(const std::vector<Parameter<T>*>& values, const std::vector<Parameter<T>*>& gradients,
            double learning_rate, int threads) {
    ++state.steps;
    const StepCoefficients step = compute_coefficients(
        learning_rate, recipe_.clip_norm > 0 ? compute_gradient_norm(gradients, threads) : 0);
    parallel_for(threads, std::ssize(chunks_), 4 * kChunkSize, [&](Index r) {
      const auto [tensor, begin, size] = chunks_[r];
      if (values[tensor]->kind == Kind::buffer) return;
      T *w = values[tensor]->data() + begin, *g = gradients[tensor]->data() + begin;
      T* m = state.first[tensor].data() + begin;
      const T decay = values[tensor]->kind == Kind::weight ? static_cast<T>(recipe_.weight_decay) : 0;
      if (state.second.empty()) {
        apply_sgd(step, decay, w, g, m, size);
      } else {
        apply_adam(step, decay, w, g, m, state.second[tensor].data() + begin, size);
      }
      std::fill_n(g, size, T{0});
    });
  }

 private:
  static constexpr Index kChunkSize = 4096;
  static constexpr T kEpsilon = static_cast<T>(1e-8);
  static constexpr double kBeta2 = 0.999;

  /// A slice of a tensor: the unit of work for a thread.
  struct Chunk {
    std::size_t tensor;
    Index begin, size;
  };

  struct StepCoefficients {
    T rate, momentum;
    T clip_scale;                           ///< multiplies the gradient
    T first_correction, second_correction;  ///< Adam's bias corrections
    bool decoupled;                         ///< AdamW decays the weight itself, not through the gradient
  };

  StepCoefficients compute_coefficients(double rate, double norm) const {
    const auto compute_bias_correction = [&](double beta) {
      return static_cast<T>(1 / (1 - std::pow(beta, state.steps)));
    };
    return {static_cast<T>(rate),
            static_cast<T>(recipe_.momentum),
            static_cast<T>(norm > recipe_.clip_norm ? recipe_.clip_norm / norm : 1),
            compute_bias_correction(recipe_.momentum),
            compute_bias_correction(kBeta2),
            recipe_.optimiser == "adamw"};
  }

  static void apply_sgd(StepCoefficients step, T decay, T* w, const T* g, T* m, Index size) {
    kernels::for_each_element<T>(size, [=](auto i) {
      at(m, i) = at(m, i) * step.momentum + at(g, i) * step.clip_scale + at(w, i) * decay;
      at(w, i) = at(w, i) - at(m, i) * step.rate;
    });
  }

  static void apply_adam(StepCoefficients step, T decay, T* w, const T* g, T* m, T* v, Index size) {
    const T l2_decay = step.decoupled ? 0 : decay, decay_factor = step.decoupled ? 1 - step.rate * decay : 1;
    kernels::for_each_element<T>(size, [=](auto i) {
      const auto gradient = at(g, i) * step.clip_scale + at(w, i) * l2_decay;
      at(m, i) = at(m, i) * step.momentum + gradient * (1 - step.momentum);
      at(v, i) = at(v, i) * static_cast<T>(kBeta2) + gradient * gradient * static_cast<T>(1 - kBeta2);
      const auto denominator = compute_sqrt(at(v, i) * step.second_correction) + kEpsilon;
      at(w, i) = at(w, i) * decay_factor - at(m, i) * (step.rate * step.first_correction) / denominator;
    });
  }

  double compute_gradient_norm(const std::vector<Parameter<T>*>& gradients, int threads) const {
    std::vector<double> squares(chunks_.size());
    kernels::for_each_index<T>(threads, std::ssize(chunks_), kChunkSize, kChunkSize,
                               [&](Index r, auto values) {
                                 const T* g = gradients[chunks_[r].tensor]->data() + chunks_[r].begin;
                                 values.count = chunks_[r].size;
                                 squares[r] = values.sum([&](auto i) { return at(g, i) * at(g, i); });
                               });
    return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
  }

  Recipe recipe_;
  std::vector<Chunk> chunks_;
};

}  // namespace kinegraph
