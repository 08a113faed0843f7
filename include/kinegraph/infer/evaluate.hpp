#pragma once

#include <map>

#include "kinegraph/data/dataset.hpp"
#include "kinegraph/decode/word_error_rate.hpp"
#include "kinegraph/infer/network.hpp"
#include "kinegraph/infer/recognizer.hpp"

namespace kinegraph {

/// A model's metrics on labelled clips. An out-of-vocabulary word counts as an error.
struct Score {
  Index clips = 0;
  /// The count of each (reference, predicted) word pair. A deletion or an insertion has "" on one side.
  std::map<std::pair<std::string, std::string>, Index> confusions{};

  Index mismatch_count = 0;  ///< of clips that are unlike the training clips

  // For single signs:
  Index first = 0, top5_count = 0, no_sign = 0;
  double top1() const { return get_fraction(first); }
  double top5() const { return get_fraction(top5_count); }

  /// The expected calibration error: the gap between confidence and accuracy, over ten bins.
  double calibration_error() const {
    double sum = 0;
    for (const double gap : confidence_gaps_) sum += std::abs(gap);
    return sum / static_cast<double>(clips);
  }

  // For sentences:
  WordErrors errors{};
  bool has_sentences() const { return sentence_count_ > 0; }

  /// The word error rate, or the fraction of wrong labels.
  double error_rate() const { return errors.words > 0 ? errors.rate() : 1 - top1(); }

  void add_sign(const std::string& label, const Prediction& prediction) {
    ++clips;
    ++confusions[{label, prediction.label}];
    const int is_correct = prediction.label == label ? 1 : 0;
    first += is_correct;
    no_sign += prediction.no_sign ? 1 : 0;
    for (const Candidate& candidate : prediction.top) top5_count += candidate.label == label ? 1 : 0;
    confidence_gaps_[std::min(static_cast<int>(10 * prediction.probability), 9)] +=
        prediction.probability - is_correct;
  }

  void add_sentence(const Sentence& reference, const Sentence& hypothesis) {
    ++clips;
    ++sentence_count_;
    const auto edits = align_words(reference, hypothesis);
    errors.add(edits);
    auto reference_word = reference.begin(), hypothesis_word = hypothesis.begin();
    for (const Edit edit : edits) {
      ++confusions[{edit == Edit::insertion ? "" : *reference_word++,
                    edit == Edit::deletion ? "" : *hypothesis_word++}];
    }
  }

  void add(const Network& network, const Dataset& data, RecognizerOptions options = {}) {
    require(network.is_for_sentences() || !data.sentences,
            "a model for single signs cannot be scored on sentences");
    options.top = 5;
    const Recognizer recognizer(network, options);
    auto example = data.examples.begin();
    data.for_each_chunk([&](std::span<const Sample> chunk) {
      for (const Prediction& prediction : recognizer.predict_all(chunk)) {
        const Sentence& words = example++->words;
        mismatch_count += prediction.mismatch.empty() ? 0 : 1;
        network.is_for_sentences() ? add_sentence(words, prediction.glosses)
                                   : add_sign(words.front(), prediction);
      }
    });
  }

 private:
  double get_fraction(Index count) const { return static_cast<double>(count) / static_cast<double>(clips); }

  std::array<double, 10> confidence_gaps_{};
  Index sentence_count_ = 0;
};

inline Score evaluate(const Network& network, const Dataset& data, const RecognizerOptions& options = {}) {
  Score score;
  score.add(network, data, options);
  return score;
}

}  // namespace kinegraph
