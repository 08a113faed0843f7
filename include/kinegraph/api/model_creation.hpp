#pragma once

// Model files that are not trained here.

#include "kinegraph/api/settings_resolution.hpp"

namespace kinegraph::api {

/// Writes an untrained model with numbered labels.
void init_model(const SettingsRequest& request, Index class_count, const Path& output,
                const TaskOptions& options = {});

/// Writes a model from a PyTorch state_dict. `labels` is empty, or a text file with one label per line.
/// Logs each setting that neither the weights nor the config file state. Fails instead if the weights have
/// other sizes than the architecture's defaults, and the config file has no `model` section.
void import_model(const SettingsRequest& request, const Path& weights, const Path& labels, const Path& output,
                  const TaskOptions& options = {});

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/model_creation-inl.hpp"
#endif
