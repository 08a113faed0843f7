#pragma once

// Parses a keypoint table, in text or Parquet, into its clips. docs/tables.md states the rules.

#include "kinegraph/keypoints/formats/clip_splitter.hpp"
#include "kinegraph/keypoints/formats/long_table.hpp"
#include "kinegraph/keypoints/formats/unnamed_columns.hpp"
#include "kinegraph/keypoints/source_points.hpp"

namespace kinegraph::formats {

struct TableClip {
  /// A channel that the table has for some points only, such as a visibility, is NaN for the others.
  SourcePoints points;
  std::string name{};                ///< the clip's id, or "line N"
  std::vector<std::string> words{};  ///< its label or glosses; empty if it has none, or they change within it
  bool has_glosses = false;
  std::string group{};
  std::string id_column{};  ///< the column that `name` is from, if any
  Index line = 0;           ///< of the clip's first row
};

namespace detail {

inline TableColumns classify_columns(const TableRows& table, const ClipFormat& format,
                                     const LabelColumns& stated) {
  require(
      !table.header.empty(),
      "no header row, expected column names that contain x and y, such as left_hand_0_x, or rows of numbers");
  TableColumns columns = find_table_columns(table, stated);
  if (columns.names.empty()) UnnamedColumnClassifier(table, format, columns).classify();
  return columns;
}

/// If `format` is null, only the keys are read.
inline TableDetections read_detections(const TableRows& table, const TableColumns& columns,
                                       const ClipFormat* format) {
  TableDetections detections = columns.is_long ? LongTableReader(table, columns).read(format)
                                               : read_wide_table(table, columns, format);
  require(!detections.keys.empty(), "no data rows after the header");
  return detections;
}

/// Returns the value of `field` that all rows of `clip` share, apart from those where it is 0; or 0.
template <class T>
T find_common_value(const TableDetections& detections, const ClipRows& clip, T RowKey::* field) {
  T common = 0;
  for (const Index row : clip.rows) {
    const T value = detections.keys[row].*field;
    if (value != 0 && common != 0 && value != common) return 0;
    if (value != 0) common = value;
  }
  return common;
}

/// Several rows of one frame are several people only in a wide table with named points. Elsewhere they may
/// as well be two hands, or duplicates.
inline void require_distinct_frames(const TableDetections& detections, const ClipRows& clip) {
  std::set<std::pair<Index, std::int32_t>> frames;
  for (std::size_t i = 0; i < clip.rows.size(); ++i) {
    const RowKey& key = detections.keys[clip.rows[i]];
    require(frames.emplace(clip.frames[i], key.person).second,
            "line {} repeats frame {}; remove the duplicate, or add a video_id or a person column", key.line,
            clip.frames[i]);
  }
}

inline SourcePoints gather_clip_points(const TableDetections& detections, const ClipRows& clip) {
  Dimensions shape = detections.shape;
  shape.insert(shape.begin(), std::ssize(clip.rows));
  SourcePoints points{.values = allocate_uninitialized<float>(shape),
                      .layout = detections.layout,
                      .channels = detections.channels,
                      .fps = find_common_value(detections, clip, &RowKey::fps)};
  const std::size_t width = detections.values.size() / detections.keys.size();
  float* out = points.values.data();
  for (const Index row : clip.rows) {
    out = std::copy_n(&detections.values[row * width], width, out);
    points.people.push_back(detections.keys[row].person);
    points.times.push_back(detections.keys[row].time);
  }
  if (std::ranges::max(points.people) == 0) points.people = {};
  if (std::ranges::all_of(points.times, [](double time) { return std::isnan(time); })) points.times = {};
  if (!std::ranges::equal(clip.frames, std::views::iota(Index{0}, shape[0]))) points.frames = clip.frames;
  return points;
}

}  // namespace detail

/// Returns the clips of `table`, at least one, in the order of their first rows. With `format.own`, it throws
/// an `Error` if the table names or numbers its points and lacks a joint.
inline std::vector<TableClip> parse_table_clips(const TableRows& table, const ClipFormat& format,
                                                const LabelColumns& stated) {
  const auto columns = detail::classify_columns(table, format, stated);
  const auto detections = detail::read_detections(table, columns, &format);
  std::vector<TableClip> clips;
  for (const detail::ClipRows& rows : detail::ClipSplitter(detections, columns).split()) {
    if (columns.is_long || !detections.layout) detail::require_distinct_frames(detections, rows);
    const auto get_common_text = [&](std::int32_t detail::RowKey::* field) -> const std::string& {
      return detections.strings[detail::find_common_value(detections, rows, field)];
    };
    TableClip& clip = clips.emplace_back(detail::gather_clip_points(detections, rows));
    clip.line = detections.keys[rows.rows[0]].line;
    if (rows.has_id) clip.name = get_common_text(&detail::RowKey::clip);
    if (!clip.name.empty()) clip.id_column = table.header[columns.clip];
    if (clip.name.empty()) clip.name = std::format("line {}", clip.line);
    clip.has_glosses = columns.has_glosses;
    if (const std::string& label = get_common_text(&detail::RowKey::label); !label.empty())
      clip.words = columns.has_glosses ? split_words(label) : std::vector{label};
    clip.group = get_common_text(&detail::RowKey::group);
  }
  return clips;
}

inline std::vector<TableClip> parse_table_clips(const TableRows& table, const ClipFormat& format,
                                                const std::string& group_column = "") {
  return parse_table_clips(table, format, LabelColumns{.group = group_column});
}

/// The same for decoded text.
inline std::vector<TableClip> parse_table_clips(std::string_view source, const ClipFormat& format = {},
                                                const std::string& group_column = "") {
  return parse_table_clips(find_keypoint_table(source), format, group_column);
}

/// Counts the clips of `table` without parsing a coordinate.
inline Index count_table_clips(const TableRows& table, const ClipFormat& format = {}) {
  const auto columns = detail::classify_columns(table, format, {});
  return std::ssize(detail::ClipSplitter(detail::read_detections(table, columns, nullptr), columns).split());
}

/// Returns the only clip of a table, for a caller that takes one clip. It rejects a data set.
inline SourcePoints take_single_clip(std::vector<TableClip> clips) {
  if (clips.size() > 1) {
    const bool are_stills =
        std::ranges::all_of(clips, [](const TableClip& clip) { return clip.points.values.shape()[0] == 1; });
    fail(
        "the table is a data set of {} {} ({}, {}{}), expected one clip; pass it where a manifest is "
        "accepted{}",
        clips.size(), are_stills ? "stills" : "clips", clips[0].name, clips[1].name,
        clips.size() > 2 ? ", ..." : "",
        are_stills ? ", or add a frame column if the rows are one clip" : "");
  }
  return std::move(clips.at(0).points);
}

}  // namespace kinegraph::formats
