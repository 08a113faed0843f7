#pragma once

// Assigns a role to each column of a keypoint table, from its name.

#include "kinegraph/keypoints/formats/table_header.hpp"

namespace kinegraph::formats {

using Aliases = std::initializer_list<std::string_view>;

// Column names as `simplify_name` returns them, in order of preference. Manifests use them too.
inline const Aliases kLabelAliases{"label", "labels",    "labelname", "sign",    "signname", "word",
                                   "gloss", "classname", "class",     "gesture", "action",   "letter"};
inline const Aliases kWeakLabelAliases{"category", "target", "labelid", "classid", "activity"};
inline const Aliases kGlossesAliases{"glosses", "phrase", "sentence", "transcript", "orth"};
inline const Aliases kClipIdAliases{"sequenceid", "sequence", "seqid",  "clipid",
                                    "clipname",   "sampleid", "videoid"};
inline const Aliases kFrameAliases{"frame",       "frames",   "frameid", "frameidx", "frameindex",
                                   "framenumber", "framenum", "frameno", "framenr"};
inline const Aliases kPointAliases{"landmarkindex", "landmarkid", "landmarkidx", "landmark",
                                   "landmarkname",  "keypoint",   "keypointid",  "keypointindex",
                                   "keypointname",  "joint",      "jointname",   "jointid",
                                   "jointindex",    "point",      "pointid",     "pointindex"};
inline const Aliases kFpsAliases{"fps", "framerate"};

/// The names in a header, for lookup by alias.
class ColumnFinder {
 public:
  explicit ColumnFinder(const auto& header) {
    for (const std::string_view name : header) columns_.emplace(simplify_name(name), std::ssize(columns_));
  }

  /// Returns the columns that have one of `aliases`, in the order of `aliases`.
  std::vector<Index> find_all(Aliases aliases) const {
    std::vector<Index> columns;
    for (const std::string_view alias : aliases) {
      for (auto [entry, end] = columns_.equal_range(alias); entry != end; ++entry)
        columns.push_back(entry->second);
    }
    return columns;
  }

  /// Returns the first column that has an alias from the first list with a match, or `kNoColumn`.
  Index find_first(const auto&... alias_lists) const {
    for (const Aliases aliases : {Aliases(alias_lists)...}) {
      if (const auto columns = find_all(aliases); !columns.empty()) return columns.front();
    }
    return kNoColumn;
  }

 private:
  std::multimap<std::string, Index, std::less<>> columns_;
};

/// Returns the column that the user has called `name`, in any letter case, or `kNoColumn` if `name` is empty.
inline Index find_stated_column(const std::vector<std::string>& header, const std::string& name) {
  if (name.empty()) return kNoColumn;
  const auto has_name = [&](const std::string& cell) { return to_lower_case(cell) == to_lower_case(name); };
  const auto count = std::ranges::count_if(header, has_name);
  if (count == 0) fail("the columns are {:.400}, expected {} among them", to_lower_case(join(header)), name);
  require(count == 1, "two columns are named {}", name);
  return std::ranges::find_if(header, has_name) - header.begin();
}

/// Column names that the user states. An empty name is looked up by its aliases, except for `group`.
struct LabelColumns {
  std::string label{}, glosses{}, group{};
};

namespace detail {

/// The columns of x, y, z and the confidence.
using AxisColumns = std::array<Index, 4>;
inline constexpr AxisColumns kNoAxisColumns{kNoColumn, kNoColumn, kNoColumn, kNoColumn};

struct TableColumns {
  Index frame = kNoColumn, time = kNoColumn, fps = kNoColumn, person = kNoColumn;
  Index clip = kNoColumn, label = kNoColumn, group = kNoColumn;
  Index row_index = kNoColumn;     ///< as pandas writes it
  bool has_glosses = false;        ///< `label` holds sentences
  bool has_unnamed_label = false;  ///< `label` was inferred from its cells

  // A wide table has one row per frame. A long table has one per point, with a single entry in `names`.
  std::vector<ParsedColumnName> names;
  std::vector<std::vector<AxisColumns>> axes;  ///< [person][point]; several people only in a multi-row header
  std::map<Index, std::string> point_errors;   ///< by point; an error only if that point is used

  bool is_long = false;
  Index part = kNoColumn, side = kNoColumn, joint = kNoColumn;  ///< identify a long table's point

  std::vector<Index> unnamed_values;  ///< the value columns of a table without point names

  std::vector<Index> list_key_columns() const {
    return {frame, person, clip, label, group, part, side, joint};
  }
};

/// Returns a row of a multi-row header, with merged cells repeated.
inline std::vector<std::string> fill_merged_cells(std::vector<std::string> cells, std::size_t size) {
  cells.resize(size);
  for (std::size_t i = 2; i < size; ++i) {
    if (cells[i].empty()) cells[i] = cells[i - 1];
  }
  return cells;
}

/// Fills `names`, `axes` and `point_errors`.
inline void find_point_columns(const TableRows& table, TableColumns& columns) {
  const std::size_t column_count = table.header.size();
  std::vector<std::string> point_row(column_count), person_row(column_count);
  if (!table.upper_headers.empty()) point_row = fill_merged_cells(table.upper_headers.back(), column_count);
  for (const auto& row : table.upper_headers) {
    if (to_lower_case(row[0]) == "individuals") person_row = fill_merged_cells(row, column_count);
  }

  std::vector<std::pair<Index, ParsedColumnName>> axis_columns;
  axis_columns.reserve(column_count);
  std::map<std::string, Index> point_indices, person_indices;
  for (std::size_t i = 0; i < column_count; ++i) {
    auto name = point_row[i].empty() ? ParsedColumnName(table.header[i])
                                     : ParsedColumnName(table.header[i] + ' ' + point_row[i]);
    if (name.axis < 0) continue;
    if (name.axis < 2 && point_indices.try_emplace(name.key, columns.names.size()).second)
      columns.names.push_back(name);
    person_indices.try_emplace(person_row[i], person_indices.size());
    axis_columns.emplace_back(i, std::move(name));
  }
  require(person_indices.size() <= 100, "the header names {} individuals, expected at most 100",
          person_indices.size());
  columns.axes.assign(person_indices.size(), std::vector(columns.names.size(), kNoAxisColumns));
  for (const auto& [column, name] : axis_columns) {
    const auto point = point_indices.find(name.key);
    if (point == point_indices.end()) continue;
    Index& entry = columns.axes[person_indices[person_row[column]]][point->second][name.axis];
    if (entry == kNoColumn) {
      entry = column;
    } else if (name.axis != ParsedColumnName::kConfidence) {
      columns.point_errors.emplace(
          point->second,
          std::format("column {} duplicates the point and axis of an earlier column", table.header[column]));
    }
  }
  for (const auto& points : columns.axes) {
    for (Index point = 0; point < std::ssize(points); ++point) {
      const Index x = points[point][0], y = points[point][1];
      if ((x == kNoColumn) == (y == kNoColumn)) continue;
      columns.point_errors[point] =
          std::format("unpaired coordinate column {}, expected both x and y", table.header[std::max(x, y)]);
    }
  }
  // The last column before the points holds the frame number, under the title of the header row.
  if (!table.upper_headers.empty() && !axis_columns.empty() && contains_cell({{table.header[0]}}, "coords"))
    columns.frame = axis_columns.front().first - 1;
}

/// Recognises a long table by its bare x and y. Beside many points, those are a bounding box instead.
inline void find_long_format_columns(const TableRows& table, const ColumnFinder& finder,
                                     TableColumns& columns) {
  constexpr Index kMaxLongFormatPoints = 4;  // such as x, world_x and pixel_x
  const auto bare = std::ranges::find(columns.names, "", &ParsedColumnName::key);
  if (bare == columns.names.end() || std::ssize(columns.names) > kMaxLongFormatPoints) return;
  const Index point = bare - columns.names.begin();
  if (columns.point_errors.contains(point)) fail("{}", columns.point_errors[point]);
  columns.is_long = true;
  columns.axes = {{columns.axes[0][point]}};
  columns.names = {ParsedColumnName("")};
  columns.point_errors.clear();
  columns.row_index = kNoColumn;
  columns.part = finder.find_first(
      Aliases{"type", "part", "landmarktype", "component", "bodypart", "bodyparts", "group"});
  columns.side = finder.find_first(Aliases{"hand", "handedness", "side", "handindex", "handid"});
  columns.joint = finder.find_first(kPointAliases, Aliases{"name", "index", "idx", "id"});
  if (std::max({columns.frame, columns.time, columns.clip}) == kNoColumn ||
      std::max(columns.joint, columns.part) == kNoColumn || columns.axes[0][0][0] == kNoColumn) {
    fail("the columns are {:.400}, expected frame, type and landmark_index in addition to x and y",
         join(table.header));
  }
}

/// Returns the roles that the header states. `names` is empty if it names no points.
inline TableColumns find_table_columns(const TableRows& table, const LabelColumns& stated) {
  const ColumnFinder finder(table.header);
  TableColumns columns;
  columns.frame = finder.find_first(kFrameAliases);
  columns.time = finder.find_first(Aliases{"time", "timestamp", "timestamps", "times", "timems", "timesec",
                                           "timeseconds", "timestampms", "timestampus", "timestampns",
                                           "timestampsec", "seconds", "t"});
  columns.fps = finder.find_first(kFpsAliases);
  columns.person =
      finder.find_first(Aliases{"trackid", "track", "trackingid", "person", "personid", "personindex",
                                "personidx", "individual", "individuals", "bodyid"});
  columns.clip = finder.find_first(
      kClipIdAliases, Aliases{"clip",      "video",   "videoname", "videofile",   "videopath", "vid",
                              "seq",       "sample",  "recording", "recordingid", "take",      "trial",
                              "fileid",    "file",    "filename",  "filepath",    "path",      "image",
                              "imagename", "imageid", "imagefile", "imagepath",   "img",       "imgname"});
  if (table.header[0].empty() || finder.find_first(Aliases{"unnamed0", "index"}) == 0) columns.row_index = 0;
  columns.group = find_stated_column(table.header, stated.group);

  require(stated.label.empty() || stated.glosses.empty(),
          "both a label column and a glosses column are stated, expected one");
  columns.label = find_stated_column(table.header, stated.label + stated.glosses);
  columns.has_glosses = !stated.glosses.empty();
  if (columns.label == kNoColumn) {
    columns.label =
        finder.find_first(Aliases{"label", "glosses"}, kLabelAliases, kGlossesAliases, kWeakLabelAliases);
    columns.has_glosses = std::ranges::contains(finder.find_all(kGlossesAliases), columns.label);
  }

  if (has_point_columns(table.header, 1)) {
    find_point_columns(table, columns);
    find_long_format_columns(table, finder, columns);
  }
  return columns;
}

}  // namespace detail
}  // namespace kinegraph::formats
