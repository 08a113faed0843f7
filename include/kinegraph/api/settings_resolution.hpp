#pragma once

// Which model to train, and with which settings.

#include "kinegraph/api/model_registry.hpp"
#include "kinegraph/api/task_options.hpp"
#include "kinegraph/io/manifest.hpp"

namespace kinegraph::api {

/// A user's choices. Whatever is empty is left to the defaults.
struct SettingsRequest {
  std::string architecture{};
  bool paper_preset = false;
  Path config{};            ///< a JSON file of settings
  std::string views{};      ///< "skeleton", "rgb" or "both"
  std::string keyframes{};  ///< "none", "skeleton" or "video"
  std::optional<Index> epochs{}, seed{}, ngram{};
  bool no_mirror = false;
};

/// Resolves the architecture and the views of a new model from each other and from the data.
SettingsRequest choose_model(SettingsRequest request, const Manifest& manifest, const TaskOptions& options);

/// In rising precedence: the model's defaults or its paper's preset, the model `base` to start from, the
/// user's own skeleton, the config file, and the other fields of `request`.
Settings resolve_settings(const SettingsRequest& request, const TaskOptions& options,
                          const Description* base = nullptr);

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/settings_resolution-inl.hpp"
#endif
