#pragma once

// Scores of a model file on labelled clips.

#include "kinegraph/api/training.hpp"
#include "kinegraph/infer/evaluate_stream.hpp"

namespace kinegraph::api {

enum class Streaming : std::uint8_t {
  none,
  joined,  ///< all clips as one stream
  apart,   ///< each clip as its own stream
};

struct EvalRequest {
  Path model, data;
  Index stitched_sentence_count = 0;  ///< if positive, score on sentences stitched from the single signs
  Index seed = 0;                     ///< for stitching
  Streaming streaming = Streaming::none;

  /// If set, cross-validate: retrain the model without each value of this column in turn, and score on that.
  std::string fold_column{};
  Index max_fold_count = 0;            ///< 0 gives each value its own fold
  std::optional<Index> fold_epochs{};  ///< unset trains as long as the model did
  ProgressCallback on_progress{};
};

struct Fold {
  std::string held_out;
  Score score;
};

struct EvalResult {
  bool for_sentences = false;
  Score score{};  ///< pooled over the folds, if there are any
  std::vector<Fold> folds{};
  // For streaming:
  std::vector<Index> delays{};  ///< as in `StreamScore`
  double frames_per_second = 0;
};

EvalResult evaluate_model(const EvalRequest& request, TaskOptions options = {});

struct ClassCount {
  Index correct = 0, total = 0;
};
std::map<std::string, ClassCount> count_by_class(const Score& score);

/// A deletion has an empty `predicted`, and an insertion an empty `label`.
struct Confusion {
  std::string label, predicted;
  Index count;
};
/// The most frequent errors, most frequent first.
std::vector<Confusion> list_confusions(const Score& score, Index max_count);

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/evaluation-inl.hpp"
#endif
