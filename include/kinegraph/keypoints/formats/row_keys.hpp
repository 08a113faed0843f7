#pragma once

// Parses the cells of a keypoint table that say which frame, person and clip a row belongs to.

#include <cstdint>
#include <ranges>
#include <unordered_map>

#include "kinegraph/keypoints/formats/frame_files.hpp"
#include "kinegraph/keypoints/formats/table_columns.hpp"

namespace kinegraph::formats::detail {

struct StringHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

template <class Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;

/// Numbers the distinct cells of a table's key columns, after `normalize_label`. The empty string is 0.
class StringPool {
 public:
  std::int32_t intern(std::string_view cell, Index line) {
    if (cell.empty()) return 0;
    if (const auto found = indices_.find(cell); found != indices_.end()) return found->second;
    require_single_line(std::string(cell), line);
    const auto [entry, inserted] = indices_.try_emplace(normalize_label(cell), strings_.size());
    const std::int32_t index = entry->second;
    if (inserted) strings_.push_back(entry->first);
    return indices_[std::string(cell)] = index;
  }
  const std::string& operator[](std::int32_t index) const { return strings_[index]; }

 private:
  std::vector<std::string> strings_{""};
  StringMap<std::int32_t> indices_{{"", 0}};
};

/// Identifies one detection. The field of an absent column is 0, or NaN for `time`.
struct RowKey {
  Index line = 0, frame = 0;
  Index position = 0;  ///< counts the detections before this one, and the blank rows
  double time = kNaN, fps = 0, row_index = 0;
  std::int32_t person = 0, clip = 0, label = 0, group = 0;  ///< indices into a `StringPool`
};

/// Parses a frame rate. Returns 0 for an empty cell.
inline double parse_fps_cell(std::string_view cell, Index line) {
  constexpr double kMaxFps = 10'000;
  const auto fps = CellNumberParser::parse_localised_number(cell);
  require(fps && !(*fps < 0) && !(*fps > kMaxFps),
          "line {} has the fps \"{}\", expected a number from 0 to {}", line, cell.substr(0, 40), kMaxFps);
  return std::isnan(*fps) ? 0 : *fps;
}

/// Returns the seconds in "01:02.5" or "2024-01-31 12:00:01.5", without the date; or NaN.
inline double parse_clock_time(std::string_view cell) {
  cell = cell.substr(0, cell.find_first_of("Z+"));
  cell = cell.substr(cell.find_last_of("T ") + 1);
  double seconds = cell.contains(':') ? 0 : kNaN;
  for (const auto field : std::views::split(cell, ':'))
    seconds = 60 * seconds + CellNumberParser::parse_localised_number(std::string_view(field)).value_or(kNaN);
  return seconds;
}

class RowKeyParser {
 public:
  StringPool strings;

  explicit RowKeyParser(const TableColumns& columns) : columns_(columns) {}

  /// Returns the columns that `parse` uses.
  ColumnSelection list_columns() const {
    ColumnSelection selection{columns_.list_key_columns()};
    selection.text.insert(selection.text.end(), {columns_.time, columns_.fps, columns_.row_index});
    return selection;
  }

  RowKey parse(const TableRow& row) {
    // A spreadsheet with merged cells has the id only in a clip's first row.
    if (const auto id = row.get_text(columns_.clip); !id.empty()) clip_ = strings.intern(id, row.line);
    return {.line = row.line,
            .frame = columns_.frame == kNoColumn ? 0 : parse_frame(row.cells[columns_.frame], row.line),
            .time = parse_time(row.get_text(columns_.time), row.line),
            .fps = columns_.fps == kNoColumn ? 0 : parse_fps_cell(row.cells[columns_.fps], row.line),
            .row_index =
                columns_.row_index == kNoColumn
                    ? 0
                    : CellNumberParser::parse_localised_number(row.cells[columns_.row_index]).value_or(kNaN),
            .person = strings.intern(row.get_text(columns_.person), row.line),
            .clip = clip_,
            .label = parse_label(row.get_text(columns_.label), row.line),
            .group = strings.intern(row.get_text(columns_.group), row.line)};
  }

  void require_unambiguous() const {
    parse_frame_number_.require_unambiguous();
    parse_time_.require_unambiguous();
  }

 private:
  Index parse_frame(std::string_view cell, Index line) {
    const bool is_name = !cell.empty() && (cell.front() > '9' || cell.back() > '9');  // "frame12", "0012.jpg"
    if (const auto number = is_name ? parse_frame_number(Path(cell).stem().string()) : std::nullopt)
      return *number;
    const double number = parse_frame_number_(cell, line);
    require(number >= 0 && number < 1e15 && number == std::floor(number),
            "line {} has \"{}\", expected a non-negative integer", line, cell.substr(0, 40));
    return static_cast<Index>(number);
  }

  /// numpy.savetxt writes the class 3 as "3.000e+00".
  std::int32_t parse_label(std::string_view cell, Index line) {
    const double number =
        columns_.has_unnamed_label ? CellNumberParser::parse_localised_number(cell).value_or(kNaN) : kNaN;
    return number == std::floor(number) ? strings.intern(std::format("{}", number), line)
                                        : strings.intern(cell, line);
  }

  /// A column that never holds a time is ignored, because the frames have an order without it.
  double parse_time(std::string_view cell, Index line) {
    if (cell.empty()) return kNaN;
    const bool is_number = CellNumberParser::parse_localised_number(cell).has_value();
    const double time = is_number ? parse_time_(cell, line) : parse_clock_time(cell);
    if (!is_number && std::isnan(time) && invalid_time_line_ == 0) invalid_time_line_ = line;
    has_time_ |= std::isfinite(time);
    require(!has_time_ || invalid_time_line_ == 0,
            "line {} has text in the time column, expected a number or hh:mm:ss", invalid_time_line_);
    return std::isfinite(time) ? time : kNaN;
  }

  const TableColumns& columns_;
  CellNumberParser parse_frame_number_, parse_time_;
  std::int32_t clip_ = 0;
  bool has_time_ = false;
  Index invalid_time_line_ = 0;
};

}  // namespace kinegraph::formats::detail
