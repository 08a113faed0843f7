#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kinegraph/data/sample.hpp"
#include "kinegraph/infer/network_class.hpp"
#include "kinegraph/infer/prediction.hpp"

namespace kinegraph {

class GlossProbabilities;
class NgramModel;

struct RecognizerOptions {
  int threads = get_default_thread_count();  ///< for one call; use 1 where many threads call at once
  Index top = 5;                             ///< how many candidates a prediction lists
  ClipFormat format{};
  Reader reader = nullptr;                ///< null reads .npy files; `read_any_format` reads every format
  Index beam = 8;                         ///< for sentences; 1 decodes greedily
  double gloss_weight = 1;                ///< of the model's n-gram gloss model, if it has one; 0 disables it
  Precision precision = Precision::fp32;  ///< applies when a model file is opened
};

/// Predicts labels from keypoints, with the preprocessing that the model was trained with.
/// Any number of threads may use one recognizer at once.
class Recognizer {
 public:
  explicit Recognizer(Network network, RecognizerOptions options = {});

  /// Opens a model file of a built-in architecture.
  template <class Models = BuiltInModels>
  explicit Recognizer(const Path& model, const RecognizerOptions& options = {})
      : Recognizer(Network::load<Models>(model, {options.threads, options.precision}), options) {}

  /// For a baseline or an RGB view, pass `AllModels{}`, from models/all_models.hpp.
  template <class Models>
  explicit Recognizer(const Path& model, const RecognizerOptions& options, Models /*catalogue*/)
      : Recognizer(Network::load<Models>(model, {options.threads, options.precision}), options) {}

  const Description& description() const { return network_.description(); }
  const Network& network() const { return network_; }
  const RecognizerOptions& options() const { return options_; }

  /// A recognizer that shares this model, for clips of another format.
  Recognizer with_format(const ClipFormat& format) const;

  /// Reads a clip file as the model's skeleton.
  Clip read(const Path& path) const;
  /// Reads a tracker's array, as a .npy file would hold it.
  Clip read_keypoints(const ArrayView& keypoints) const;

  Prediction predict(const Path& path) const;
  Prediction predict_keypoints(const ArrayView& keypoints) const;
  /// Faster than one clip at a time, with the same results.
  std::vector<Prediction> predict_all(std::span<const Clip> clips, std::optional<int> threads = {}) const;

  /// Forced alignment: the frames of each gloss of a known sentence.
  std::vector<Range> align(const Clip& clip, const std::vector<std::string>& glosses) const;
  /// The result's type is in decoding.hpp.
  GlossProbabilities compute_gloss_probabilities(const Clip& clip) const;
  /// The CTC class of each gloss.
  std::vector<Index> encode_glosses(const std::vector<std::string>& glosses) const;

 private:
  /// Preprocesses the clips, runs the network, and calls `consume(clip, logits)` for each in order.
  void for_each_output(std::span<const Clip> clips, int threads,
                       FunctionRef<void(const Clip&, Matrix<const float>)> consume) const;

  Network network_;
  RecognizerOptions options_;
  std::shared_ptr<const NgramModel> gloss_model_;
};

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/infer/recognizer-inl.hpp"
#endif
