#pragma once

#include <vector>

#include "kinegraph/core/index.hpp"

namespace kinegraph {

/// The n-grams of some sentences, as a model file keeps them. The blank marks both ends of a sentence.
struct NgramCounts {
  static constexpr Index kMaxOrder = 6;

  Index order = 0;                         ///< 0 means that there is no gloss model
  std::vector<std::vector<Index>> rows{};  ///< `order` classes, then the n-gram's count

  void visit(this auto& self, auto&& f) {
    f("order", self.order);
    f("rows", self.rows);
  }
};

}  // namespace kinegraph
