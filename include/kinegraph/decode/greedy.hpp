#pragma once

#include "kinegraph/decode/ctc_path.hpp"

namespace kinegraph {

/// Best-path decoding. `scores` is [steps, classes], as logits or log probabilities.
inline Labelling greedy_decode(Matrix<const float> scores) {
  Labelling labelling;
  Index previous = kBlank;
  for (Index t = 0; t < scores.rows; ++t) {
    const float* row = &scores(t, 0);
    const Index best = std::max_element(row, row + scores.columns) - row;
    if (best != kBlank && best != previous) labelling.push_back(best);
    previous = best;
  }
  return labelling;
}

}  // namespace kinegraph
