#pragma once

#include <string>
#include <vector>

#include "kinegraph/core/index.hpp"

namespace kinegraph {

struct Candidate {
  std::string label;  ///< for a sentence, its glosses with spaces between them
  float probability = 0;
  std::vector<std::string> glosses{};  ///< of a sentence
};

/// The best candidate, and the top-k list.
struct Prediction : Candidate {
  std::vector<Candidate> top{};  ///< best first
  std::vector<Range> frames{};   ///< for a sentence, the frame range of each gloss
  bool no_sign = false;          ///< the clip is idle, out of vocabulary, or a mismatch
  std::string mismatch{};  ///< why the clip is unlike the training clips, such as being upside down; or empty
};

}  // namespace kinegraph
