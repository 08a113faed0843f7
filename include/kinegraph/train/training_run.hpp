#pragma once

// A training run's options, checks and checkpoints: the model-independent part.

#include <iostream>
#include <ranges>

#include "kinegraph/infer/input_check.hpp"
#include "kinegraph/infer/network.hpp"
#include "kinegraph/io/model_output.hpp"
#include "kinegraph/train/checkpoint.hpp"
#include "kinegraph/train/clip_timing.hpp"
#include "kinegraph/train/sign_task.hpp"

namespace kinegraph {

struct TrainOptions {
  /// Where the model is saved. Until then a checkpoint is kept in the same directory. Empty saves nothing.
  /// A trained model that it replaces is kept as NAME.previous.
  Path out{};
  /// A checkpoint of the same run is always resumed. One of another run is an error if this is true, and is
  /// otherwise kept as NAME.checkpoint.previous.
  bool resume = false;
  int threads = get_default_thread_count();
  /// A model to start from. The settings must give the same sizes: see `inherit_settings`.
  Path from{};
  /// Clips to calibrate on, which avoids a separate calibration run.
  const Dataset* validation = nullptr;
  std::function<void(const Progress&)> on_step{};
  /// Called with the model after each epoch. It may return an error rate, for the model's history.
  std::function<std::optional<double>(const Progress&, const Network&)> on_epoch{};
  /// Called for each clip that is slowed down, and when a checkpoint is resumed or a trained model is
  /// replaced.
  std::function<void(const std::string&)> on_warning = [](const std::string& message) {
    std::cerr << message << '\n';
  };
  /// The processes that share the work. Each takes a batch of the recipe's size, and only rank 0 saves.
  Team* team = nullptr;
  /// Lets `out` replace `from`, or a file that is not a model.
  bool force = false;
};

/// Fails if a run could not write its model or its checkpoint.
inline void require_training_output(const Path& model, const OutputGuard& guard) {
  require_model_output(model, guard);
  require_model_output(get_checkpoint_path(model), guard);
}

/// Fails if a model of this kind cannot be trained on the data.
inline void require_trainable(const Dataset& data, bool sentence_model, const Settings& settings) {
  require(sentence_model || !data.sentences,
          "the data has glosses, expected labels: the model is for single signs");
  const std::size_t label_count = data.vocabulary().size(), min_label_count = sentence_model ? 1 : 2;
  require(label_count >= min_label_count, "the data has {} different labels, expected at least {}",
          label_count, min_label_count);
  require(settings.training.ngram == 0 || data.sentences,
          "a gloss model is learned from sentences, and the data has none");
}

namespace detail {

struct TrainingRun {
  Dataset data;
  Settings settings;
  const TrainOptions& options;
  bool sentences;
  Description description{};
  Json identity{};  ///< the values that must match for a checkpoint to be resumed
  Context context{.threads = options.threads, .team = options.team};
  bool should_save = !options.out.empty() && (options.team == nullptr || options.team->rank == 0);
  Path checkpoint = get_checkpoint_path(options.out);
  bool has_checkpoint = false;  ///< of this run
  bool resumes_format_1 = false;
  OutputGuard guard{{options.from}, options.force};

  /// Resolves the data-dependent settings, and fails early if `options.out` is not writable.
  void resolve_description(const std::string& architecture) {
    settings.check();
    settings.skeleton = data.skeleton;
    if (sentences) data.use_glosses();
    require_trainable(data, sentences, settings);
    if (options.team != nullptr) settings.training.batch *= options.team->size;
    resolve_timing();
    if (settings.augmentation.mirror == 0) settings.preprocessing.either_hand = false;
    settings.preprocessing.rgb.vit.clear();  // a path, from a base model of version 0.1
    description = settings.describe(architecture);
    description.units = data.units;
    description.source = data.source;
    description.input_statistics = compute_input_statistics(data);
    description.vocabulary = data.vocabulary();
    description.trained_with = Json{{"training", write_settings(settings.training)},
                                    {"augmentation", write_settings(settings.augmentation)}};
    if (should_save) require_training_output(options.out, guard);
  }

  /// A run that was saved in format 1 goes on as it began, with every frame and no frame rate.
  void resolve_timing() {
    const bool is_leader = options.team == nullptr || options.team->rank == 0;
    const bool is_format_1 = is_leader && options.resume && std::filesystem::exists(checkpoint) &&
                             has_begun_in_format_1(read_description(checkpoint));
    std::array votes{is_format_1 ? 1.0 : 0.0};  // only rank 0 has the checkpoint
    if (options.team != nullptr) options.team->sum(std::span<double>(votes));
    resumes_format_1 = votes[0] > 0;
    Preprocessing& preprocessing = settings.preprocessing;
    if (resumes_format_1) {
      preprocessing.use_file_rate = preprocessing.trim_empty = false;
      for (Example& example : data.examples) example.clip.set_fps(0);
    }
    preprocessing.fps = resumes_format_1 ? 0 : resolve_frame_rates(data, preprocessing.fps);
    if (preprocessing.rate == 0) preprocessing.rate = choose_resampling_rate(data, preprocessing);
  }

  /// `get_step_count` gives a sentence model's output steps for a number of frames.
  void fit_short_clips(const std::function<Index(Index)>& get_step_count) {
    if (!data.sentences && !resumes_format_1) return;  // single signs are stitched into longer clips
    for (const Index i :
         find_short_clips(data, settings.preprocessing, get_step_count) | std::views::reverse) {
      if (resumes_format_1) {
        data.examples.erase(data.examples.begin() + i);
        continue;
      }
      slow_down_clip(data.examples[i], settings.preprocessing, get_step_count);
      if (options.on_warning)
        options.on_warning(data.examples[i].source + ": slowed down, so that its glosses fit");
    }
  }

  SignTask make_task() const { return {data, description.vocabulary, sentences, settings, options.threads}; }

  void restore_state(const SignTask& task, const TrainingState& state) {
    if (settings.training.ngram > 0)
      description.gloss_model = count_ngrams(task.targets(), settings.training.ngram);
    settings.model = parse_json(description.config.text);
    identity = write_settings(settings);
    identity["architecture"] = description.architecture;
    identity["data"] = Json{{"fingerprint", task.fingerprint()}, {"vocabulary", description.vocabulary}};
    identity["base_model"] =
        options.from.empty() ? "" : read_safetensors(options.from).metadata[kChecksumKey];
    has_checkpoint = should_save && std::filesystem::exists(checkpoint) &&
                     (options.resume || is_checkpoint_of_run(checkpoint, identity));
    if (has_checkpoint) {
      description.history = state.restore(checkpoint, identity);
      if (options.on_warning) options.on_warning("Resuming from " + checkpoint.string());
    }
    if (options.team != nullptr) state.broadcast(*options.team, identity);
  }

  void handle_step(const Progress& progress, const TrainingState& state,
                   const std::function<Network()>& make_network) {
    if (progress.epoch_done) {
      const auto error = options.on_epoch ? options.on_epoch(progress, make_network()) : std::nullopt;
      if (History& history = description.history; history.loss.size() < History::kMaxEpochs) {
        history.loss.push_back(progress.loss);
        if (error) history.validation.push_back(*error);
      }
      if (should_save) save_checkpoint(state.to_file(description, identity));
    }
    if (options.on_step) options.on_step(progress);
  }

  void save_checkpoint(const TensorFile& file) {
    if (has_checkpoint) {
      write_safetensors(checkpoint, file);
    } else {
      replace_model(checkpoint, file, guard, options.on_warning);  // it may be another run's
    }
    has_checkpoint = true;
  }

  void save_result(const TensorFile& file) const {
    replace_model(options.out, file, guard, options.on_warning);
    std::filesystem::remove(resolve_symlinks(checkpoint));
  }

  [[noreturn]] void rethrow_with_context(const DivergenceError& error) const {
    throw DivergenceError(std::format(
        "{}; try a lower learning_rate. {}", error.what(),
        has_checkpoint ? "The last good epoch is in " + checkpoint.string() : "No epoch was saved"));
  }
};

}  // namespace detail
}  // namespace kinegraph
