#pragma once

// CTC prefix beam search. Many paths collapse to the same labelling, so the best path need not give the most
// probable labelling. The search keeps the top prefixes, each scored by the sum over its paths.

#include <map>
#include <numeric>
#include <vector>

#include "kinegraph/decode/ngram.hpp"

namespace kinegraph {

struct BeamOptions {
  Index width = 8;
  const NgramModel* gloss_model = nullptr;
  double gloss_weight = 1;
};

struct Hypothesis {
  Labelling labelling;
  double log_probability = 0;  ///< from the network, summed over the paths that were not pruned
  double score = 0;            ///< `log_probability` plus the weighted gloss model score; the sort key
};

namespace detail {

class BeamSearch {
 public:
  explicit BeamSearch(const BeamOptions& options) : options_(options) {}

  /// Consumes the log probabilities of one step.
  void advance(std::span<const float> log_p) {
    select_candidate_glosses(log_p);
    candidates_.clear();
    // A prefix is unchanged if the step emits a blank or repeats its last gloss.
    for (const Prefix& prefix : beam_) {
      nodes_[prefix.node].beam_index = std::ssize(candidates_);
      candidates_.push_back(prefix);
      candidates_.back().blank = prefix.total + log_p[kBlank];
      candidates_.back().gloss = prefix.gloss + log_p[prefix.last];
    }
    // It also accumulates the extensions of its parent, if the parent is in the beam.
    std::vector<std::pair<Index, Index>> existing_extensions;
    for (Prefix& prefix : candidates_) {
      if (prefix.node == kRoot || nodes_[prefix.parent].beam_index < 0) continue;
      prefix.gloss = log_add_exp(
          prefix.gloss, score_extension(beam_[nodes_[prefix.parent].beam_index], prefix.last, log_p));
      existing_extensions.emplace_back(prefix.parent, prefix.last);
    }
    std::ranges::sort(existing_extensions);
    for (Prefix& prefix : candidates_) prefix.total = log_add_exp(prefix.blank, prefix.gloss);
    for (const Prefix& prefix : beam_) {
      nodes_[prefix.node].beam_index = -1;
      const auto priors = compute_priors(prefix.node, glosses_);
      for (std::size_t i = 0; i < glosses_.size(); ++i) {
        if (std::ranges::binary_search(existing_extensions, std::pair(prefix.node, glosses_[i]))) continue;
        const double log_probability = score_extension(prefix, glosses_[i], log_p);
        candidates_.push_back({kNew, prefix.node, glosses_[i], kLogZero, log_probability, log_probability,
                               prefix.prior + priors[i]});
      }
    }
    prune_beam();
  }

  /// Returns the hypotheses by descending score.
  std::vector<Hypothesis> get_hypotheses() const {
    std::vector<Hypothesis> result;
    for (const Prefix& prefix : beam_) {
      const double end_prior = compute_priors(prefix.node, {kBlank}).front();
      result.push_back(
          {backtrack(prefix.node, std::ssize(nodes_)), prefix.total, prefix.score() + end_prior});
    }
    std::ranges::stable_sort(result, std::greater{}, &Hypothesis::score);
    return result;
  }

 private:
  static constexpr Index kRoot = 0, kNew = -1;

  /// Prefixes are stored in a trie, so the cost of a step is independent of their length.
  struct Node {
    Index parent, last;
    Index beam_index = -1;  ///< valid only during a step; -1 if not in the beam
  };

  struct Prefix {
    Index node, parent, last;
    /// Log probabilities of the paths that end in a blank, in the last gloss, and in either.
    double blank, gloss, total;
    double prior;  ///< from the gloss model
    double score() const { return total + prior; }
  };

  /// Returns the log probability of extending `prefix` by `gloss`. A repeat requires a blank before it.
  static double score_extension(const Prefix& prefix, Index gloss, std::span<const float> log_p) {
    return (gloss == prefix.last ? prefix.blank : prefix.total) + log_p[gloss];
  }

  /// Only a step's most probable glosses can form an extension that survives pruning.
  void select_candidate_glosses(std::span<const float> log_p) {
    glosses_.resize(log_p.size() - 1);
    std::ranges::iota(glosses_, 1);
    const Index count = std::min(2 * options_.width, std::ssize(glosses_));
    std::partial_sort(glosses_.begin(), glosses_.begin() + count, glosses_.end(),
                      [&](Index a, Index b) { return log_p[a] > log_p[b]; });
    glosses_.resize(count);
  }

  void prune_beam() {
    std::erase_if(candidates_, [](const Prefix& prefix) { return prefix.total == kLogZero; });
    const auto end = candidates_.begin() + std::min(options_.width, std::ssize(candidates_));
    std::partial_sort(candidates_.begin(), end, candidates_.end(),
                      [](const auto& a, const auto& b) { return a.score() > b.score(); });
    beam_.assign(candidates_.begin(), end);
    for (Prefix& prefix : beam_) {
      if (prefix.node != kNew) continue;
      const auto [child, inserted] = children_.try_emplace({prefix.parent, prefix.last}, std::ssize(nodes_));
      if (inserted) nodes_.push_back({prefix.parent, prefix.last});
      prefix.node = child->second;
    }
  }

  /// Returns the last `max_length` glosses of the prefix at `node`.
  Labelling backtrack(Index node, Index max_length) const {
    Labelling glosses;
    for (; node != kRoot && std::ssize(glosses) < max_length; node = nodes_[node].parent)
      glosses.push_back(nodes_[node].last);
    std::ranges::reverse(glosses);
    return glosses;
  }

  std::vector<double> compute_priors(Index node, const std::vector<Index>& glosses) const {
    const NgramModel* model = options_.gloss_model;
    if (model == nullptr) return std::vector<double>(glosses.size());
    auto priors = model->log_probabilities(backtrack(node, model->order() - 1), glosses);
    for (double& prior : priors) prior *= options_.gloss_weight;
    return priors;
  }

  BeamOptions options_;
  std::vector<Node> nodes_{{kRoot, kBlank}};
  std::map<std::pair<Index, Index>, Index> children_;
  std::vector<Prefix> beam_{{kRoot, kRoot, kBlank, 0, kLogZero, 0, 0}}, candidates_;
  std::vector<Index> glosses_;
};

}  // namespace detail

/// Returns up to `options.width` hypotheses, best first. `log_probabilities` is [steps, classes].
inline std::vector<Hypothesis> beam_search(Matrix<const float> log_probabilities,
                                           const BeamOptions& options = {}) {
  require_in_range("the beam width", options.width, 1, 4096);
  detail::BeamSearch search(options);
  for (Index t = 0; t < log_probabilities.rows; ++t) {
    search.advance({&log_probabilities(t, 0), static_cast<std::size_t>(log_probabilities.columns)});
  }
  return search.get_hypotheses();
}

}  // namespace kinegraph
