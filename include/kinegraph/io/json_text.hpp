#pragma once

#include <string>

namespace kinegraph {

/// A serialised JSON object. Headers that hold one need not include the JSON library, which is slow to
/// compile.
struct JsonText {
  std::string text = "{}";

  JsonText() = default;
  template <class Json>
    requires requires(const Json& json) { json.dump(); }
  JsonText(const Json& json) : text(json.dump()) {}
};

}  // namespace kinegraph
