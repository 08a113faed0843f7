#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "kinegraph/models/continuous.hpp"
#include "kinegraph/models/cslr.hpp"
#include "kinegraph/models/isolated.hpp"
#include "kinegraph/models/two_stream.hpp"

namespace kinegraph {

/// A type list of models, which maps a model name from a file or a command line to its type.
template <class... Models>
struct Catalogue {
  /// This list with `More` appended.
  template <class... More>
  using With = Catalogue<Models..., More...>;

  static std::vector<std::string> names() { return {Models::kName...}; }

  /// Calls `f(std::type_identity<M>)` for the model M whose `kName` is `name`.
  static void select(const std::string& name, const auto& f) {
    const bool found = ((name == Models::kName && (f(std::type_identity<Models>{}), true)) || ...);
    require(found, "the model is \"{}\", expected one of: {}", name, join(names()));
  }
};

struct BuiltInModels
    : Catalogue<Isolated<float>, Continuous<float>, SlrNet<float>, TwoStreamSlrNet<float>, Cslr<float>> {};

}  // namespace kinegraph
