#pragma once

// Every built-in architecture by name, behind one interface without templates.

#include <functional>

#include "kinegraph/train/training_run.hpp"

namespace kinegraph::api {

struct ModelType {
  std::string name;
  bool for_sentences, has_rgb_view;
  std::string rgb_variant;  ///< the name of the model that extends this one with an RGB view, or empty
  Settings defaults, paper_settings;

  /// Fails if the described model cannot be built.
  void (*validate)(const Description&);
  void (*complete_stored_config)(Description&);
  TensorFile (*create_untrained)(const Description&, Random);
  TensorFile (*import_state_dict)(TensorFile, Description);
  Network (*train)(Dataset, Settings, const TrainOptions&);
  /// Returns a function that makes one SGD step, starting from the weights in a model file.
  std::function<void(const Batch<float>&, Context&)> (*make_training_step)(TensorFile);
};

std::vector<std::string> list_model_names();
/// Fails if there is no such model.
ModelType find_model_type(const std::string& name);
/// The model that trains when none is named.
ModelType get_default_model_type(bool for_sentences, bool with_rgb_view);

/// Opens a model file of any built-in architecture.
Network load_network(const Path& path, const Target& target);
/// Reads only its description, with every key that the file omits filled in.
Description load_description(const Path& path);

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/model_registry-inl.hpp"
#endif
