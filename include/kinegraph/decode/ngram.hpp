#pragma once

#include <map>
#include <vector>

#include "kinegraph/decode/ctc_path.hpp"
#include "kinegraph/decode/ngram_counts.hpp"

namespace kinegraph {

inline NgramCounts count_ngrams(const std::vector<Labelling>& sentences, Index order) {
  require_in_range("the n-gram order", order, 1, NgramCounts::kMaxOrder);
  std::map<Labelling, Index> counts;
  for (const Labelling& sentence : sentences) {
    Labelling padded(order - 1, kBlank);
    padded.insert(padded.end(), sentence.begin(), sentence.end());
    padded.push_back(kBlank);
    for (auto first = padded.begin(); padded.end() - first >= order; ++first)
      ++counts[{first, first + order}];
  }
  NgramCounts result{order};
  for (const auto& [ngram, count] : counts) result.rows.emplace_back(ngram).push_back(count);
  return result;
}

/// An n-gram gloss model with Witten-Bell smoothing: a history with more distinct successors gives more
/// weight to the next lower order, down to the uniform distribution.
class NgramModel {
 public:
  NgramModel(const NgramCounts& counts, Index class_count) : order_(counts.order), class_count_(class_count) {
    require_in_range("the n-gram order", order_, 1, NgramCounts::kMaxOrder);
    for (const auto& row : counts.rows) {
      require(std::ssize(row) == order_ + 1 && row.back() > 0, "an n-gram of the gloss model is damaged");
      const auto count = static_cast<double>(row.back());
      for (auto first = row.begin(), last = row.end() - 2; first <= last; ++first) {
        require_in_range("a class in the gloss model", *first, 0, class_count - 1);
        SuccessorCounts& successors = histories_[{first, last}];
        successors.total += count;
        successors.counts[*last] += count;
      }
    }
  }

  Index order() const { return order_; }

  /// p(next | history) for each of `candidates`, as logarithms. The blank denotes the end of the sentence.
  std::vector<double> log_probabilities(std::span<const Index> history,
                                        std::span<const Index> candidates) const {
    std::vector<double> p(candidates.size(), 1 / static_cast<double>(class_count_));
    Labelling context;
    for (Index length = 0; length < order_; ++length) {
      const Index oldest = std::ssize(history) - length;
      if (length > 0) context.insert(context.begin(), oldest >= 0 ? history[oldest] : kBlank);
      const auto entry = histories_.find(context);
      if (entry == histories_.end()) break;
      const auto& [total, counts] = entry->second;
      const auto distinct_count = static_cast<double>(counts.size());
      for (std::size_t i = 0; i < p.size(); ++i) {
        const auto match = counts.find(candidates[i]);
        p[i] =
            ((match == counts.end() ? 0 : match->second) + distinct_count * p[i]) / (total + distinct_count);
      }
    }
    for (double& value : p) value = std::log(value);
    return p;
  }

 private:
  struct SuccessorCounts {
    double total = 0;
    std::map<Index, double> counts;
  };

  Index order_, class_count_;
  std::map<Labelling, SuccessorCounts> histories_;
};

}  // namespace kinegraph
