#pragma once

// From a manifest to a model file.

#include "kinegraph/api/settings_resolution.hpp"
#include "kinegraph/infer/evaluate.hpp"

namespace kinegraph::api {

/// Called after each step. `validation` is null, except after an epoch of a run with validation data.
using ProgressCallback = std::function<void(const Progress&, const Score* validation)>;

struct TrainRequest {
  Path data, output;
  SettingsRequest settings{};
  Path validation{};  ///< scored after each epoch, and calibrated on
  Path base_model{};  ///< to fine-tune
  bool resume = false;
  Team* team = nullptr;
  ProgressCallback on_progress{};
};

struct TrainResult {
  Network network;
  std::optional<Score> validation{};
};

/// In a team, only rank 0 writes, logs and reports.
TrainResult train_model(const TrainRequest& request, TaskOptions options = {});

/// Trains on data that is already loaded.
Network train_on_dataset(const ModelType& type, Dataset data, const Settings& settings, TrainOptions run,
                         const ProgressCallback& on_progress, const TaskOptions& options);

struct DemoResult {
  Score signs, sentences;
};

/// Trains and scores both default models on the synthetic signer.
DemoResult run_demo(std::optional<Index> seed, const ProgressCallback& on_progress,
                    const TaskOptions& options = {});

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/training-inl.hpp"
#endif
