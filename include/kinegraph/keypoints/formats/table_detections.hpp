#pragma once

// Reads a keypoint table as a list of detections: the points of one person in one frame.

#include "kinegraph/keypoints/formats/point_selection.hpp"
#include "kinegraph/keypoints/formats/row_keys.hpp"

namespace kinegraph::formats::detail {

inline constexpr std::int64_t kMaxTableValueCount = 1 << 27, kMaxTableDetections = 500'000;

struct TableDetections {
  std::vector<RowKey> keys{};
  StringPool strings{};
  std::vector<float> values{};  ///< [detections, shape...]
  Dimensions shape{};           ///< [points, channels], or [values] if the points are unnamed
  std::optional<Layout> layout{};
  std::string channels{};
};

/// Fails before memory is allocated for a table that exceeds the limits.
inline void require_table_size(std::int64_t detection_count, std::int64_t value_count) {
  require(detection_count <= kMaxTableDetections, "the table has more than {} frame rows",
          kMaxTableDetections);
  require(value_count <= kMaxTableValueCount, "the table has more than {} values", kMaxTableValueCount);
}

/// Sets the shape, layout and channels of `detections`, and returns the axis of each channel.
inline std::vector<int> describe_points(const PointSelection& selection, bool has_depth, bool has_confidence,
                                        TableDetections& detections) {
  std::vector<int> axes{0, 1};
  if (has_depth) axes.push_back(2);
  if (has_confidence) axes.push_back(ParsedColumnName::kConfidence);
  for (const int axis : axes) detections.channels += "xyzc"[axis];
  detections.shape = {std::ssize(selection.points), std::ssize(axes)};
  detections.layout = selection.layout;
  return axes;
}

/// Returns the column of each value of a detection, for each person in a row of a wide table.
inline std::vector<std::vector<Index>> select_value_columns(const TableColumns& columns,
                                                            const ClipFormat& format,
                                                            TableDetections& detections) {
  if (columns.names.empty()) {
    detections.shape = {std::ssize(columns.unnamed_values)};
    return {columns.unnamed_values};
  }
  const PointSelection selection = select_points(columns.names, format);
  std::array<bool, 4> has_axis{};
  for (const Index point : selection.points) {
    if (columns.point_errors.contains(point)) fail("{}", columns.point_errors.at(point));
    for (const auto& person : columns.axes) {
      for (int axis = 0; axis < 4; ++axis) has_axis[axis] |= person[point][axis] != kNoColumn;
    }
  }
  const auto axes = describe_points(selection, has_axis[2], has_axis[3], detections);
  std::vector<std::vector<Index>> people;
  for (const auto& person : columns.axes) {
    std::vector<Index> value_columns;
    for (const Index point : selection.points) {
      for (const int axis : axes) value_columns.push_back(person[point][axis]);
    }
    // DeepLabCut lists the scene's own points as an individual, which has none of the skeleton's.
    if (std::ranges::max(value_columns) != kNoColumn) people.push_back(std::move(value_columns));
  }
  return people;
}

/// Reads a table with one row per frame. If `format` is null, only the keys are read.
inline TableDetections read_wide_table(const TableRows& table, const TableColumns& columns,
                                       const ClipFormat* format) {
  TableDetections detections;
  const auto people = format != nullptr ? select_value_columns(columns, *format, detections)
                                        : std::vector<std::vector<Index>>(1);
  RowKeyParser key_parser(columns);
  ColumnSelection selection = key_parser.list_columns();
  for (const auto& person : people) selection.numbers.append_range(person);

  CellNumberParser parse_number;
  Index position = 0;
  table.read_rows(selection, [&](const TableRow& row) {
    if (row.is_blank()) return void(++position);
    RowKey key = key_parser.parse(row);
    key.position = position++;
    for (std::size_t person = 0; person < people.size(); ++person) {
      require_table_size(std::ssize(detections.keys) + 1,
                         std::ssize(detections.values) + std::ssize(people[person]));
      if (people.size() > 1) key.person = static_cast<std::int32_t>(person + 1);
      detections.keys.push_back(key);
      for (const Index column : people[person])
        detections.values.push_back(column == kNoColumn ? kNaN
                                                        : static_cast<float>(parse_number(row, column)));
    }
  });
  parse_number.require_unambiguous();
  key_parser.require_unambiguous();
  detections.strings = std::move(key_parser.strings);
  return detections;
}

}  // namespace kinegraph::formats::detail
