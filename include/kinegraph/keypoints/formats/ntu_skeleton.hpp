#pragma once

// The .skeleton files of NTU RGB+D: text, with the frame count, then each frame's body count and bodies. A
// body is a line that starts with its id, its joint count, and a line for each joint that starts with x, y,
// z.

#include <charconv>
#include <map>

#include "kinegraph/io/text.hpp"
#include "kinegraph/keypoints/formats/row_collector.hpp"

namespace kinegraph::formats {
namespace detail {

class NtuLineReader {
 public:
  explicit NtuLineReader(std::string_view source) : remaining_(source) {}

  /// Returns the next line that is not empty.
  std::string_view read_line() {
    std::string_view line;
    for (; line.empty(); ++line_number_) {
      require(!remaining_.empty(), "truncated .skeleton file: it ends after line {}", line_number_);
      line = trim_whitespace(pop_line(remaining_));
    }
    return line;
  }

  /// Removes the first number from `line`.
  template <class T>
  T pop_number(std::string_view& line) const {
    T value{};
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), value);
    const std::string_view rest = line.substr(end - line.data());
    require(error == std::errc{} && (rest.empty() || rest.front() == ' ' || rest.front() == '\t'),
            "line {} has \"{}\", expected a number", line_number_, line.substr(0, 40));
    line = trim_whitespace(rest);
    return value;
  }

  Index read_count(const char* name, Index low, Index high) {
    std::string_view line = read_line();
    const auto count = pop_number<Index>(line);
    require(line.empty() && count >= low && count <= high,
            "line {} does not hold {}, expected a number from {} to {}", line_number_, name, low, high);
    return count;
  }

  bool is_at_end() const { return trim_whitespace(remaining_).empty(); }

 private:
  std::string_view remaining_;
  Index line_number_ = 0;
};

}  // namespace detail

inline SourcePoints parse_ntu_skeleton(std::string_view source) {
  constexpr Index kJointCount = 25;
  detail::NtuLineReader reader(source);
  RowCollector rows;
  std::map<std::uint64_t, Index> person_indices;
  std::vector<Index> people;
  const Index frame_count = reader.read_count("the frame count", 1, FrameLimit::get_max_frame_count());
  for (Index t = 0; t < frame_count; ++t) {
    rows.add_frame(t);
    for (Index bodies = reader.read_count("a body count", 0, kMaxPeople); bodies > 0; --bodies) {
      std::string_view line = reader.read_line();
      people.push_back(
          person_indices.emplace(reader.pop_number<std::uint64_t>(line), std::ssize(person_indices))
              .first->second);
      reader.read_count("a joint count", kJointCount, kJointCount);
      std::array<float, 3 * kJointCount> row{};
      for (auto joint : row | std::views::chunk(3)) {
        line = reader.read_line();
        for (float& value : joint) value = reader.pop_number<float>(line);
      }
      rows.add_row(t, row);
    }
  }
  require(reader.is_at_end(), "text follows the last of the {} frames", frame_count);
  SourcePoints result = rows.finish(3);
  result.people = std::move(people);
  result.layout = find_layout({"kinect25"}, kJointCount);
  result.channels = "xyz";
  result.fps = 30;  // the Kinect's only rate
  return result;
}

}  // namespace kinegraph::formats
