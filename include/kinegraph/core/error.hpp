#pragma once

#include <filesystem>
#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "kinegraph/core/linkage.hpp"

namespace kinegraph {

using Path = std::filesystem::path;

/// Invalid input of any kind. The message is meant for the user.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace detail {

// Out of line, so that a check adds only a branch and a call to its caller.
[[noreturn, gnu::cold]] void throw_error(std::string_view format, std::format_args arguments);
[[noreturn, gnu::cold]] void rethrow_with_context(const Path& context, const std::exception& error);

}  // namespace detail

/// Throws an `Error` with a `std::format` message.
template <class... Arguments>
[[noreturn]] void fail(std::format_string<const Arguments&...> format, const Arguments&... arguments) {
  detail::throw_error(format.get(), std::make_format_args(arguments...));
}

/// Throws an `Error` with a `std::format` message unless `condition` holds.
template <class... Arguments>
void require(bool condition, std::format_string<const Arguments&...> format, const Arguments&... arguments) {
  if (!condition) [[unlikely]]
    detail::throw_error(format.get(), std::make_format_args(arguments...));
}

/// Rejects a `value` that is NaN or outside [low, high].
template <class T>
void require_in_range(const char* name, T value, std::type_identity_t<T> low, std::type_identity_t<T> high) {
  require(value >= low && value <= high, "{} is {}, expected {} to {}", name, value, low, high);
}

void require_one_of(const char* name, const std::string& value, std::initializer_list<const char*> choices);

/// Calls `function`, and prefixes any error message from it with `context`, which is usually a file name.
auto with_error_context(const Path& context, auto&& function) {
  try {
    return function();
  } catch (const std::exception& error) {
    detail::rethrow_with_context(context, error);
  }
}

/// Concatenates the arguments, each formatted with "{}".
std::string text(const auto&... parts) { return (std::format("{}", parts) + ...); }

/// Concatenates the items of a range, each formatted with "{}", with `separator` between them.
[[gnu::noinline]] std::string join(const auto& items, const char* separator = ", ") {
  std::string result;
  for (const char* prefix = ""; const auto& item : items)
    result += std::format("{}{}", std::exchange(prefix, separator), item);
  return result;
}

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/core/error-inl.hpp"
#endif
