#pragma once

// From a network's logits to named labels and glosses.

#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "kinegraph/decode/alignment.hpp"
#include "kinegraph/decode/beam_search.hpp"
#include "kinegraph/decode/greedy.hpp"
#include "kinegraph/infer/prediction.hpp"
#include "kinegraph/io/description.hpp"
#include "kinegraph/kernels/float/softmax.hpp"

namespace kinegraph {

/// The best class's probability, before temperature scaling. Logits are [1, labels].
inline float compute_confidence(Matrix<const float> logits) {
  std::vector<float> probabilities(logits.data, logits.data + logits.columns);
  kernels::softmax_row(probabilities.data(), logits.columns);
  return *std::ranges::max_element(probabilities);
}

inline Prediction decode_top_k(Matrix<const float> logits, const Description& model, Index top) {
  std::vector<float> probabilities(logits.data, logits.data + logits.columns);
  kernels::softmax_row(probabilities.data(), logits.columns,
                       static_cast<float>(1 / model.calibration.temperature));
  std::vector<Index> order(logits.columns);
  std::ranges::iota(order, 0);
  const auto end = order.begin() + std::min(top, logits.columns);
  std::ranges::partial_sort(
      order, end, [&](Index a, Index b) { return std::pair(logits(0, b), a) < std::pair(logits(0, a), b); });
  std::vector<Candidate> candidates;
  for (auto label = order.begin(); label != end; ++label)
    candidates.push_back({model.vocabulary[*label], probabilities[*label]});
  return {candidates.front(), candidates, {}, compute_confidence(logits) < model.calibration.least};
}

/// A sentence model's output for one clip, to be decoded or aligned.
class GlossProbabilities {
 public:
  /// Logits are [steps, 1 + glosses], for these frames of a clip.
  GlossProbabilities(Matrix<const float> logits, Range frames)
      : values_(logits.data, logits.data + logits.rows * logits.columns),
        step_count_(logits.rows),
        frames_(frames) {
    std::vector<float> scratch(logits.columns);
    for (Index t = 0; t < step_count_; ++t) {
      kernels::log_softmax_row(&values_[t * logits.columns], logits.columns, scratch.data());
    }
  }

  /// A beam of width 1 without a gloss model is greedy decoding.
  Prediction transcribe(const std::vector<std::string>& glosses, const BeamOptions& beam, Index top) const {
    const bool is_greedy = beam.width == 1 && beam.gloss_model == nullptr;
    std::vector<Hypothesis> hypotheses;
    if (is_greedy) {
      hypotheses.push_back({greedy_decode(matrix())});
    } else {
      hypotheses = beam_search(matrix(), beam);
    }
    const Alignment alignment = force_align(matrix(), hypotheses.front().labelling);
    if (is_greedy) hypotheses.front().log_probability = alignment.log_probability;
    hypotheses.resize(std::min(top, std::ssize(hypotheses)));
    std::vector<Candidate> candidates;
    for (const Hypothesis& hypothesis : hypotheses) {
      std::vector<std::string> words;
      for (const Index gloss : hypothesis.labelling) words.push_back(glosses[gloss - 1]);
      candidates.push_back(
          {join(words, " "), static_cast<float>(std::exp(hypothesis.log_probability)), words});
    }
    return {candidates.front(), candidates, get_clip_spans(alignment), alignment.steps.empty()};
  }

  std::vector<Range> find_gloss_spans(const Labelling& labelling) const {
    return get_clip_spans(force_align(matrix(), labelling));
  }

  /// [steps, classes], as logarithms.
  Matrix<const float> matrix() const {
    return {values_.data(), step_count_, std::ssize(values_) / step_count_};
  }

 private:
  std::vector<Range> get_clip_spans(const Alignment& alignment) const {
    auto spans = compute_gloss_spans(alignment, step_count_, frames_.size());
    for (Range& span : spans) span = {frames_.begin + span.begin, frames_.begin + span.end};
    return spans;
  }

  std::vector<float> values_;
  Index step_count_;
  Range frames_;
};

}  // namespace kinegraph
