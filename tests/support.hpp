#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <random>

#include "kinegraph/graph/skeleton.hpp"
#include "kinegraph/testing/gradient_check.hpp"

namespace kinegraph::testing {

/// Returns max |actual - expected| / max |expected|; NaN if a value is NaN, or the sizes differ or are 0.
double compute_relative_error(const auto& actual, const auto& expected) {
  if (actual.size() != expected.size() || actual.size() == 0) return std::nan("");
  double error = 0, max_expected = 1e-30;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double difference = std::abs(static_cast<double>(actual[i]) - expected[i]);
    if (std::isnan(difference)) return difference;
    error = std::max(error, difference);
    max_expected = std::max<double>(max_expected, std::abs(expected[i]));
  }
  return error / max_expected;
}

template <class T>
std::vector<T> copy_to_vector(std::span<T> values) {
  return {values.begin(), values.end()};
}

template <class T>
std::vector<T> make_random_values(Index count, Random& random) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random.normal());
  return values;
}

/// Runs `body` on each instruction set that this processor supports.
void for_each_isa(const auto& body) {
  for (const Isa isa : list_supported_isas()) {
    INFO("instruction set: ", std::string(get_isa_name(isa)));
    set_current_isa(isa);
    body();
  }
}

/// Returns the message of the `Error` that `function` throws.
std::string capture_error_message(const auto& function) {
  try {
    function();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

inline void check_contains(const std::string& message, std::initializer_list<std::string> substrings) {
  for (const std::string& substring : substrings)
    CHECK_MESSAGE(message.contains(substring), message, " does not contain ", substring);
}

/// Seven joints, with a branch, a cycle and one isolated joint.
inline Graph make_small_graph() { return {7, {{0, 1}, {1, 2}, {2, 3}, {1, 4}, {4, 5}, {5, 2}}}; }

class TemporaryDirectory {
 public:
  TemporaryDirectory() { std::filesystem::create_directories(path_); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / std::format("kinegraph-{}", std::random_device{}());
};

}  // namespace kinegraph::testing

using namespace kinegraph;           // NOLINT(google-build-using-namespace)
using namespace kinegraph::testing;  // NOLINT(google-build-using-namespace)
