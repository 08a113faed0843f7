#pragma once

// A checkpoint is a model file that also holds the optimiser's state, and the identity of its run.

#include <charconv>

#include "kinegraph/io/model_file.hpp"
#include "kinegraph/train/trainer.hpp"

namespace kinegraph {

inline Path get_checkpoint_path(const Path& model) { return append_to_name(model, ".checkpoint"); }

/// Whether a checkpoint's run began in format 1. Every later run has a frame rate.
inline bool has_begun_in_format_1(const Description& checkpoint) { return checkpoint.preprocessing.fps == 0; }

namespace detail {

/// Describes the first setting in which a checkpoint's run differs from `run_identity`, or returns "".
inline std::string find_run_difference(const std::string& saved_identity, const Json& run_identity) {
  // Only what the checkpoint recorded is compared, so that settings added since then do not invalidate it.
  const Json saved = parse_json(saved_identity).flatten(), current_settings = run_identity.flatten();
  for (const auto& item : saved.items()) {
    if (item.key() == "/preprocessing/rgb/vit") continue;  // version 0.1 stored a path
    const Json current = current_settings.value(item.key(), Json());
    if (current != item.value())
      return std::format("{} was {} and is now {}", item.key(), item.value().dump(), current.dump());
  }
  return "";
}

}  // namespace detail

/// Whether `path` is an intact checkpoint of the run with that identity.
inline bool is_checkpoint_of_run(const Path& path, const Json& run_identity) {
  try {
    const TensorFile file = read_safetensors(path);
    return !file.damaged && detail::find_run_difference(file.metadata.at("run"), run_identity).empty();
  } catch (const std::exception&) {
    return false;
  }
}

/// A trainer's mutable state, keyed by checkpoint tensor name. Call `prepare` after changing it.
struct TrainingState {
  std::vector<std::pair<std::string, Tensor<float>*>> tensors;
  Index& steps;

  template <Model M>
  explicit TrainingState(Trainer<M>& trainer) : steps(trainer.optimiser.state.steps) {
    std::size_t i = 0;
    for_each_parameter(trainer.model, [&](const std::string& name, Parameter<float>& parameter) {
      add(name, parameter, trainer.optimiser.state, i++);
    });
  }

  /// `run_identity` holds the values that must match when training is resumed.
  TensorFile to_file(const Description& description, const Json& run_identity) const {
    TensorFile file = make_tensor_file(description);
    file.metadata["run"] = run_identity.dump();
    file.metadata["steps"] = std::to_string(steps);
    for (const auto& [name, tensor] : tensors) file.tensors[name] = *tensor;
    return file;
  }

  History restore(const Path& path, const Json& run_identity) const {
    TensorFile file = read_safetensors(path);
    return with_error_context(path, [&] {
      History history = parse_description(file).history;
      require(file.metadata.contains("run"), "the file is a final model, expected a checkpoint");
      const std::string difference = detail::find_run_difference(file.metadata["run"], run_identity);
      require(difference.empty(),
              "the checkpoint belongs to another run: {}; resume with the same data and options", difference);
      read_settings(parse_json(file.metadata["steps"]), steps, "steps");
      require(steps > 0, "steps is {}, expected at least 1", steps);
      for (const auto& [name, tensor] : tensors) extract_tensor(file, name, *tensor);
      require_no_unused_tensors(file);
      require_valid_checksum(file);
      return history;
    });
  }

  /// Broadcasts the state of rank 0, which alone has the checkpoint, as an all-reduce to which the other
  /// ranks contribute zeros.
  void broadcast(Team& team, const Json& run_identity) const {
    Checksum identity;
    identity.add(run_identity.dump());
    const std::string digits = identity.to_string();
    double local_hash = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), local_hash);
    std::array<double, 2> root_values{team.rank == 0 ? local_hash : 0,
                                      team.rank == 0 ? static_cast<double>(steps) : 0};
    team.sum(std::span<double>(root_values));
    require(root_values[0] == local_hash, "rank {} has other data or settings than rank 0", team.rank);
    steps = static_cast<Index>(root_values[1]);
    for (const auto& entry : tensors) {
      if (team.rank > 0) std::fill_n(entry.second->data(), entry.second->size(), 0.0F);
      team.sum(as_span(*entry.second));
    }
  }

 private:
  void add(const std::string& name, Parameter<float>& parameter, Optimiser<float>::State& moments,
           std::size_t i) {
    tensors.emplace_back(name, &parameter.value);
    tensors.emplace_back(std::format("{}first.{}", kTrainingPrefix, name), &moments.first[i]);
    if (!moments.second.empty())
      tensors.emplace_back(std::format("{}second.{}", kTrainingPrefix, name), &moments.second[i]);
  }
};

}  // namespace kinegraph
