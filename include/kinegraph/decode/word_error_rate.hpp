#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "kinegraph/core/error.hpp"
#include "kinegraph/core/index.hpp"

namespace kinegraph {

using Sentence = std::vector<std::string>;

/// Bounds the alignment's memory, which is one byte per pair of words.
inline constexpr std::int32_t kMaxWords = 20'000;

enum class Edit : std::uint8_t { match, substitution, deletion, insertion };

/// Returns the minimum-cost edit sequence from `reference` to `hypothesis`. The costs are those of NIST's
/// sclite, which published results use: 4 for a substitution, and 3 for a deletion or an insertion.
inline std::vector<Edit> align_words(const Sentence& reference, const Sentence& hypothesis) {
  constexpr Index kSubstitution = 4, kGap = 3;
  const Index rows = std::ssize(reference), columns = std::ssize(hypothesis);
  require_in_range("the number of words in a sentence", std::max(rows, columns), 0, kMaxWords);
  std::vector<Edit> last_edit((rows + 1) * (columns + 1), Edit::insertion);
  std::vector<Index> previous_cost(columns + 1), cost(columns + 1);
  for (Index j = 0; j <= columns; ++j) cost[j] = j * kGap;
  for (Index i = 1; i <= rows; ++i) {
    previous_cost.swap(cost);
    Edit* edits = &last_edit[i * (columns + 1)];
    cost[0] = i * kGap;
    edits[0] = Edit::deletion;
    for (Index j = 1; j <= columns; ++j) {
      const bool is_match = reference[i - 1] == hypothesis[j - 1];
      const Index diagonal_cost = previous_cost[j - 1] + (is_match ? 0 : kSubstitution),
                  insertion_cost = cost[j - 1] + kGap;
      cost[j] = std::min({diagonal_cost, insertion_cost, previous_cost[j] + kGap});
      if (cost[j] == diagonal_cost) {
        edits[j] = is_match ? Edit::match : Edit::substitution;
      } else {
        edits[j] = cost[j] == insertion_cost ? Edit::insertion : Edit::deletion;
      }
    }
  }
  std::vector<Edit> edits;
  for (Index i = rows, j = columns; i > 0 || j > 0;) {
    edits.push_back(last_edit[i * (columns + 1) + j]);
    i -= edits.back() == Edit::insertion ? 0 : 1;
    j -= edits.back() == Edit::deletion ? 0 : 1;
  }
  std::ranges::reverse(edits);
  return edits;
}

/// Corpus-level error counts, so that sentences are weighted by length (equation 9).
struct WordErrors {
  Index substitutions = 0, deletions = 0, insertions = 0;
  Index words = 0;  ///< in the references

  void add(const std::vector<Edit>& edits) {
    const auto count_edits = [&](Edit kind) { return std::ranges::count(edits, kind); };
    substitutions += count_edits(Edit::substitution);
    deletions += count_edits(Edit::deletion);
    insertions += count_edits(Edit::insertion);
    words += std::ssize(edits) - count_edits(Edit::insertion);
  }

  /// If `words` is 0, each insertion counts as 100%.
  double rate() const {
    return static_cast<double>(substitutions + deletions + insertions) /
           static_cast<double>(std::max<Index>(words, 1));
  }
};

}  // namespace kinegraph
