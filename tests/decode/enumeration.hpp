#pragma once

#include <map>

#include "kinegraph/decode/ctc_path.hpp"
#include "support.hpp"

struct PathTotals {
  double sum = 0, best = 0;
};

/// Enumerates all paths through log probabilities [steps, classes], grouped by collapsed labelling.
template <class T>
std::map<Labelling, PathTotals> enumerate_paths(const std::vector<T>& log_p, Index classes) {
  const Index steps = std::ssize(log_p) / classes;
  std::map<Labelling, PathTotals> totals;
  for (Index path_index = 0; path_index < std::lround(std::pow(classes, steps)); ++path_index) {
    Labelling labelling;
    double p = 1;
    for (Index t = 0, remaining_digits = path_index, previous = 0; t < steps;
         ++t, remaining_digits /= classes) {
      const Index c = remaining_digits % classes;
      p *= std::exp(static_cast<double>(log_p[t * classes + c]));
      if (c != 0 && c != previous) labelling.push_back(c);
      previous = c;
    }
    totals[labelling].sum += p;
    totals[labelling].best = std::max(totals[labelling].best, p);
  }
  return totals;
}

template <class T>
std::vector<T> random_log_probabilities(Index steps, Index classes, Random& random) {
  auto values = make_random_values<T>(steps * classes, random);
  for (auto row = values.begin(); row != values.end(); row += classes) {
    T sum = 0;
    for (Index c = 0; c < classes; ++c) sum += std::exp(row[c]);
    for (Index c = 0; c < classes; ++c) row[c] -= std::log(sum);
  }
  return values;
}
