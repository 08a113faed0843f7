#pragma once

// Connectionist temporal classification (CTC). A path assigns a class to each step. It collapses to a
// labelling by merging repeats and then removing blanks: "A A - A B -" collapses to "A A B".

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "kinegraph/core/error.hpp"
#include "kinegraph/core/matrix.hpp"

namespace kinegraph {

/// Class 0 is the blank, and gloss i of a vocabulary is class i + 1.
inline constexpr Index kBlank = 0;

/// A sentence as class indices, without blanks.
using Labelling = std::vector<Index>;

inline constexpr double kLogZero = -std::numeric_limits<double>::infinity();

/// Returns log(exp(a) + exp(b)). Path probabilities underflow outside log space.
inline double log_add_exp(double a, double b) {
  if (a < b) std::swap(a, b);
  constexpr double kNegligible = -37;  // exp(-37) is below double precision
  return b == kLogZero || b - a < kNegligible ? a : a + std::log1p(std::exp(b - a));
}

/// Returns the minimum path length for `labelling`: one step per gloss, plus a blank between repeats.
inline Index count_required_steps(std::span<const Index> labelling) {
  Index steps = std::ssize(labelling);
  for (std::size_t i = 1; i < labelling.size(); ++i) steps += labelling[i] == labelling[i - 1] ? 1 : 0;
  return steps;
}

/// The CTC states of one labelling: blank, gloss 0, blank, gloss 1, ..., blank. A path starts in one of the
/// first two and ends in one of the last two. Each step stays, advances by one, or skips the blank between
/// two different glosses.
struct CtcStates {
  std::span<const Index> labelling;

  CtcStates(std::span<const Index> glosses, Index classes) : labelling(glosses) {
    for (const Index gloss : glosses) require_in_range("a gloss's class", gloss, 1, classes - 1);
  }

  Index count() const { return 2 * std::ssize(labelling) + 1; }
  Index get_class(Index state) const { return state % 2 == 0 ? kBlank : labelling[state / 2]; }
  /// Returns the lowest state with a transition to `state`.
  Index get_first_predecessor(Index state) const {
    return state >= 2 && get_class(state) != get_class(state - 2) ? state - 2 : std::max<Index>(state - 1, 0);
  }
};

}  // namespace kinegraph
