#pragma once

// Locates the header of a keypoint table in text.

#include "kinegraph/io/table.hpp"
#include "kinegraph/keypoints/formats/cell_number_parser.hpp"
#include "kinegraph/keypoints/formats/column_names.hpp"

namespace kinegraph::formats {

/// The fewest values in a row of a table without point names, and the most other columns beside them.
inline constexpr Index kMinUnnamedValues = 5, kMaxKeyColumns = 4;

/// Returns whether `cells` name at least `count` x columns and as many y columns.
inline bool has_point_columns(const auto& cells, Index count) {
  std::array<Index, 2> counts{};
  for (const std::string_view cell : cells) {
    const int axis = cell.find_first_of("xXyY") == cell.npos ? -1 : ParsedColumnName(cell).axis;
    if (axis == 0 || axis == 1) ++counts[axis];
    if (std::min(counts[0], counts[1]) >= count) return true;
  }
  return false;
}

/// Returns whether `cells` name an x and a y column, as the header of a keypoint table does.
inline bool has_coordinate_columns(Cells cells) { return has_point_columns(cells, 1); }

/// Returns the longest run of columns whose names only count from 0 or 1: "0", "1" as pandas writes them, or
/// "V1", "V2". The range is empty if the run is too short to hold a frame's values, or is only a small part
/// of the row.
inline Range find_numbered_columns(const auto& cells) {
  Range longest;
  for (Index begin = 0; begin < std::ssize(cells);) {
    const std::string_view first = cells[begin], prefix = first.substr(0, first.size() - 1);
    Index end = begin + 1;
    if ((first.ends_with('0') || first.ends_with('1')) &&
        prefix.find_first_of("0123456789.,-") == prefix.npos) {
      while (end < std::ssize(cells) && cells[end] == text(prefix, first.back() - '0' + end - begin)) ++end;
    }
    if (end - begin >= std::max(kMinUnnamedValues, longest.size() + 1)) longest = {begin, end};
    begin = end;
  }
  return 2 * longest.size() > std::ssize(cells) ? longest : Range{};
}

namespace detail {

inline bool is_row_of_values(Cells cells) {
  Index number_count = 0, text_count = 0;
  for (const std::string_view cell : cells) {
    if (!cell.empty()) ++(CellNumberParser::parse_localised_number(cell) ? number_count : text_count);
    if (text_count > kMaxKeyColumns) return false;
  }
  return number_count >= kMinUnnamedValues;
}

}  // namespace detail

/// Returns a table whose header names points or numbers its columns, or which has only rows of values. If
/// `source` is none of these, `header` is empty. The result refers to `source`.
inline TableText find_keypoint_table(std::string_view source) {
  TableText named(source, has_coordinate_columns);
  // DeepLabCut repeats "x" and "y", and names the points in the rows above.
  if (std::ranges::count(named.header, "x", to_lower_case) > 1) named.read_upper_headers();
  if (!named.header.empty()) return named;

  // numpy.savetxt separates values by spaces.
  TableText unnamed(
      source,
      [](Cells cells) { return find_numbered_columns(cells).size() > 0 || detail::is_row_of_values(cells); },
      "\t,;| ");
  if (!unnamed.header.empty() && find_numbered_columns(unnamed.header).size() == 0)
    unnamed.treat_header_as_data();
  return unnamed;
}

}  // namespace kinegraph::formats
