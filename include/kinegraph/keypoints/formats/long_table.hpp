#pragma once

// Reads a long table, which has one row per point and frame.

#include "kinegraph/keypoints/formats/table_detections.hpp"

namespace kinegraph::formats::detail {

/// Rows are first merged by their clip, frame and person, in any order. If a point then occurs twice, the
/// frame numbers restart or never advance, and a second pass takes each block of rows as one detection.
class LongTableReader {
 public:
  LongTableReader(const TableRows& table, const TableColumns& columns)
      : table_(table), columns_(columns), axes_(columns.axes[0][0]), key_parser_(columns) {}

  /// If `format` is null, only the keys are returned.
  TableDetections read(const ClipFormat* format) && {
    reads_values_ = format != nullptr;
    keeps_face_ =
        format != nullptr && format->own &&
        std::ranges::any_of(format->own->names, [](const std::string& name) {
          return ParsedColumnName(name).part == Part::other && !ParsedColumnName(name).numbers.empty();
        });
    read_pass();
    if (repeat_) {
      reads_blocks_ = true;
      read_pass();
      require_regular_blocks();
    }
    parse_number_.require_unambiguous();
    key_parser_.require_unambiguous();
    TableDetections detections;
    if (format != nullptr && !keys_.empty()) gather_values(select_points(names_, *format), detections);
    detections.keys = std::move(keys_);
    detections.strings = std::move(key_parser_.strings);
    return detections;
  }

 private:
  static constexpr Index kSkipped = -1;
  struct StoredPoint {
    std::array<float, 4> values{kNaN, kNaN, kNaN, kNaN};
    bool is_present = false;
  };
  using FrameKey = std::tuple<std::int32_t, Index, double>;  // clip, frame and time

  /// The time identifies a frame only if there is no frame column.
  FrameKey get_frame_key(const RowKey& key) const {
    return {key.clip, key.frame, columns_.frame == kNoColumn && !std::isnan(key.time) ? key.time : 0};
  }

  void read_pass() {
    keys_.clear();
    points_.clear();
    detection_indices_.clear();
    stored_count_ = 0;
    ColumnSelection selection = key_parser_.list_columns();
    if (reads_values_) selection.numbers.assign_range(axes_);
    table_.read_rows(selection, [&](const TableRow& row) {
      if (!row.is_blank() && (reads_blocks_ || !repeat_)) add_row(row);
    });
  }

  void add_row(const TableRow& row) {
    // Consecutive rows usually share their key, which is then not parsed again.
    const std::array key_cells{row.get_text(columns_.clip), row.get_text(columns_.person),
                               row.get_text(columns_.frame != kNoColumn ? columns_.frame : columns_.time)};
    if (keys_.empty() || !std::ranges::equal(key_cells, key_cells_)) {
      std::ranges::copy(key_cells, key_cells_.begin());
      select_detection(key_parser_.parse(row), false);
    }
    const Index point = find_point(row);
    if (point == kSkipped) return;
    if (point < std::ssize(points_[current_]) && points_[current_][point].is_present) {
      if (!reads_blocks_) return void(repeat_ = key_parser_.parse(row));
      select_detection(key_parser_.parse(row), true);
    }
    auto& points = points_[current_];
    if (point >= std::ssize(points)) {
      require_table_size(0, 4 * (stored_count_ += point + 1 - std::ssize(points)));
      points.resize(point + 1);
    }
    points[point].is_present = true;
    for (int axis = 0; axis < 4 && reads_values_; ++axis) {
      if (axes_[axis] != kNoColumn)
        points[point].values[axis] = static_cast<float>(parse_number_(row, axes_[axis]));
    }
  }

  /// Sets `current_` to the detection of `key`, which is created if it is absent or `starts_block` is true.
  void select_detection(RowKey key, bool starts_block) {
    if (reads_blocks_ && !keys_.empty() && get_frame_key(key) != get_frame_key(keys_.back()))
      detection_indices_.clear();
    const auto [entry, inserted] = detection_indices_.try_emplace({get_frame_key(key), key.person});
    if (inserted || starts_block) {
      require_table_size(std::ssize(keys_) + 1, 0);
      key.position = entry->second = std::ssize(keys_);
      keys_.push_back(key);
      points_.emplace_back().reserve(std::min<std::size_t>(names_.size(), 128));
    }
    current_ = entry->second;
  }

  /// Returns the index of the row's point in `names_`, or `kSkipped` for the face.
  Index find_point(const TableRow& row) {
    name_.assign(row.get_text(columns_.part)).append(" ").append(row.get_text(columns_.side)) += ' ';
    if (name_ != part_name_) {
      part_name_ = name_;
      const ParsedColumnName part(name_);
      require(columns_.joint == kNoColumn || part.part == Part::other || part.joint.empty(),
              "line {} has the part \"{}\", expected pose, face, left_hand or right_hand", row.line,
              trim_whitespace(name_));
      skips_part_ = columns_.joint != kNoColumn && part.part == Part::other && !keeps_face_;
    }
    if (skips_part_) return kSkipped;
    const std::string_view id = row.get_text(columns_.joint);
    name_ += id.ends_with(".0") ? id.substr(0, id.size() - 2) : id;
    if (const auto found = point_indices_.find(name_); found != point_indices_.end()) return found->second;

    require(std::ssize(point_indices_) < 4 * Graph::kMaxVertices,
            "the table has more than {} distinct points", 4 * Graph::kMaxVertices);
    const ParsedColumnName name("x " + name_);
    const Index index = std::ranges::find(names_, name.key, &ParsedColumnName::key) - names_.begin();
    if (index == std::ssize(names_)) names_.push_back(name);
    return point_indices_[name_] = index;
  }

  /// Blocks are whole detections only if they have a point in common, and if those that share a key have the
  /// same points. Otherwise the repeated point is a duplicate row, or the rows are in another order.
  void require_regular_blocks() const {
    std::vector<Index> block_counts(names_.size());
    Index filled_count = 0;
    bool is_regular = true;
    for (std::size_t i = 0; i < points_.size(); ++i) {
      for (std::size_t j = 0; j < points_[i].size(); ++j) block_counts[j] += points_[i][j].is_present ? 1 : 0;
      filled_count += points_[i].empty() ? 0 : 1;
      is_regular &= std::ranges::count(points_[i], true, &StoredPoint::is_present) != 1;
      if (i > 0 && get_frame_key(keys_[i]) == get_frame_key(keys_[i - 1]) &&
          keys_[i].person == keys_[i - 1].person) {
        is_regular &= std::ranges::equal(points_[i], points_[i - 1], {}, &StoredPoint::is_present,
                                         &StoredPoint::is_present);
      }
    }
    const RowKey repeat = repeat_.value_or(RowKey{});
    require(is_regular && std::ranges::contains(block_counts, filled_count),
            "line {} repeats a point of frame {}; remove the row, or add a video_id or a person column",
            repeat.line, repeat.frame);
  }

  void gather_values(const PointSelection& selection, TableDetections& detections) const {
    const auto axes = describe_points(selection, axes_[2] != kNoColumn, axes_[3] != kNoColumn, detections);
    const auto value_count =
        std::int64_t{std::ssize(points_)} * std::ssize(selection.points) * std::ssize(axes);
    require_table_size(0, value_count);
    detections.values.reserve(value_count);
    for (const auto& points : points_) {
      for (const Index point : selection.points) {
        for (const int axis : axes)
          detections.values.push_back(point < std::ssize(points) ? points[point].values[axis] : kNaN);
      }
    }
  }

  const TableRows& table_;
  const TableColumns& columns_;
  AxisColumns axes_;
  RowKeyParser key_parser_;
  CellNumberParser parse_number_;
  bool reads_values_ = true, reads_blocks_ = false, keeps_face_ = false, skips_part_ = false;
  std::optional<RowKey> repeat_;  // of the first row that repeats a point

  PointNames names_;
  StringMap<Index> point_indices_;
  std::string name_, part_name_;

  std::vector<RowKey> keys_;
  std::vector<std::vector<StoredPoint>> points_;  // [detection][point], without trailing absent points
  std::map<std::pair<FrameKey, std::int32_t>, Index> detection_indices_;
  std::array<std::string, 3> key_cells_;
  Index current_ = 0, stored_count_ = 0;
};

}  // namespace kinegraph::formats::detail
