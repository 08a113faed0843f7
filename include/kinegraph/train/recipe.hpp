#pragma once

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "kinegraph/core/error.hpp"
#include "kinegraph/decode/ngram.hpp"

namespace kinegraph {

/// Training hyperparameters. The defaults suit the default model for single signs.
struct Recipe {
  Index epochs = 0;  ///< 0 chooses by the size of the data: see `get_epoch_count`
  Index least_steps = 2500;
  Index batch = 16;
  Index seed = 0;
  std::string optimiser = "adamw";  ///< or "adam", or "sgd"
  double learning_rate = 3e-3;      ///< the peak
  double momentum = 0.9;            ///< also Adam's beta 1
  double weight_decay = 0.05;
  double clip_norm = 0;                 ///< the maximum gradient norm; 0 disables clipping
  std::string schedule = "cosine";      ///< or "step", or "constant"
  double warmup = 0.1;                  ///< the fraction of training in which the rate rises to its peak
  std::vector<double> drops{0.6, 0.8};  ///< for "step": the fractions of training at which it falls tenfold
  double label_smoothing = 0.1;         ///< for single signs
  Index non_signs = 0;     ///< for single signs: negative examples per batch; see data/non_signs.hpp
  bool calibrate = false;  ///< for single signs: see calibration.hpp
  Index ngram = 0;         ///< for sentences: the order of a gloss model to learn and store; 0 stores none

  void visit(this auto& self, auto&& f) {
    f("epochs", self.epochs);
    f("least_steps", self.least_steps);
    f("batch", self.batch);
    f("seed", self.seed);
    f("optimiser", self.optimiser);
    f("learning_rate", self.learning_rate);
    f("momentum", self.momentum);
    f("weight_decay", self.weight_decay);
    f("clip_norm", self.clip_norm);
    f("schedule", self.schedule);
    f("warmup", self.warmup);
    f("drops", self.drops);
    f("label_smoothing", self.label_smoothing);
    f("non_signs", self.non_signs);
    f("calibrate", self.calibrate);
    f("ngram", self.ngram);
  }

  void set_frozen_defaults() {
    *this = {.epochs = 0,
             .least_steps = 2500,
             .batch = 16,
             .seed = 0,
             .optimiser = "adamw",
             .learning_rate = 3e-3,
             .momentum = 0.9,
             .weight_decay = 0.05,
             .clip_norm = 0,
             .schedule = "cosine",
             .warmup = 0.1,
             .drops = {0.6, 0.8},
             .label_smoothing = 0.1,
             .non_signs = 0,
             .calibrate = false,
             .ngram = 0};
  }

  void check() const {
    require_in_range("epochs", epochs, 0, 1'000'000);
    require_in_range("least_steps", least_steps, 0, 1'000'000'000);
    require_in_range("batch", batch, 1, 65'536);
    require_one_of("optimiser", optimiser, {"adamw", "adam", "sgd"});
    require(learning_rate > 0, "learning_rate is {:g}, expected more than 0", learning_rate);
    require_in_range("momentum", momentum, 0, 0.9999);
    require_in_range("weight_decay", weight_decay, 0, 10);
    require(clip_norm >= 0, "clip_norm is {:g}, expected 0 or more", clip_norm);
    require_one_of("schedule", schedule, {"cosine", "step", "constant"});
    require_in_range("warmup", warmup, 0, 0.99);
    for (const double drop : drops) require_in_range("a drop", drop, 0, 1);
    require_in_range("label_smoothing", label_smoothing, 0, 0.99);
    require_in_range("non_signs", non_signs, 0, 1024);
    require_in_range("ngram", ngram, 0, NgramCounts::kMaxOrder);
  }

  Index get_batch_count(Index example_count) const { return ceil_div(example_count, batch); }

  /// `epochs`, or if that is 0: 60 epochs, or up to 300 where fewer would not make `least_steps`.
  Index get_epoch_count(Index example_count) const {
    constexpr Index kEpochs = 60, kMaxEpochs = 300;
    return epochs > 0
               ? epochs
               : std::clamp(ceil_div(least_steps, get_batch_count(example_count)), kEpochs, kMaxEpochs);
  }

  /// The learning rate for step number `step`, counted from 0, of `step_count`.
  double get_learning_rate(Index step, Index step_count) const {
    const double progress = static_cast<double>(step) / static_cast<double>(step_count);
    if (progress < warmup)
      return learning_rate * std::min(1.0, (progress + 1 / static_cast<double>(step_count)) / warmup);
    if (schedule == "cosine") {
      return learning_rate * (1 + std::cos(std::numbers::pi * (progress - warmup) / (1 - warmup))) / 2;
    }
    double rate = learning_rate;
    for (const double drop : drops) rate /= schedule == "step" && progress >= drop ? 10 : 1;
    return rate;
  }
};

}  // namespace kinegraph
