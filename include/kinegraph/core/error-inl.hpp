#pragma once

#include <algorithm>

#include "kinegraph/core/error.hpp"

namespace kinegraph {

KINEGRAPH_LINKAGE void detail::throw_error(std::string_view format, std::format_args arguments) {
  throw Error(std::vformat(format, arguments));
}

KINEGRAPH_LINKAGE void detail::rethrow_with_context(const Path& context, const std::exception& error) {
  fail("{}: {}", context.string(),
       dynamic_cast<const std::bad_alloc*>(&error) ? "out of memory" : error.what());
}

KINEGRAPH_LINKAGE void require_one_of(const char* name, const std::string& value,
                                      std::initializer_list<const char*> choices) {
  if (!std::ranges::contains(choices, value))
    fail("{} is \"{}\", expected one of: {}", name, value, join(choices));
}

}  // namespace kinegraph
