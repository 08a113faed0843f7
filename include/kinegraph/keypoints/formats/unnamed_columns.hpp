#pragma once

// Separates the values of a table without point names from the columns around them, such as a frame number
// and a label. The evidence is the cells of the outer columns, and the value counts that a layout can have.

#include "kinegraph/keypoints/clip_format.hpp"
#include "kinegraph/keypoints/formats/table_detections.hpp"

namespace kinegraph::formats::detail {

/// Statistics of one column's cells.
class ColumnProfile {
 public:
  void add(std::string_view cell) {
    ++row_count_;
    if (cell.empty()) return;
    const auto number = CellNumberParser::parse_localised_number(cell);
    digits_count_ += cell.find_first_not_of("0123456789") == cell.npos ? 1 : 0;
    integer_count_ += number && *number >= 0 && *number == std::floor(*number) ? 1 : 0;
    zero_count_ += number == 0 ? 1 : 0;
    text_count_ += number ? 0 : 1;
    file_name_count_ +=
        !number && cell.substr(cell.size() - std::min<std::size_t>(cell.size(), 5)).contains('.') ? 1 : 0;
    if (filled_count_++ == 0) starts_at_zero_ = number == 0;
    increase_count_ += number > previous_ ? 1 : 0;
    unit_step_count_ += number == previous_ + 1 ? 1 : 0;
    previous_ = number.value_or(kNaN);
  }

  bool is_empty() const { return filled_count_ == 0; }
  /// A few text cells among numbers are errors, which the number parser reports with their line.
  bool is_text() const { return 2 * text_count_ > filled_count_; }
  bool is_file_name() const { return !is_empty() && file_name_count_ == filled_count_; }
  bool is_integer() const { return integer_count_ == row_count_; }
  /// A coordinate that is always "0.0" is the origin or a missing point, while "0" may be a label.
  bool is_evident_integer() const { return is_integer() && (!is_zero() || digits_count_ == row_count_); }
  bool is_zero() const { return zero_count_ == row_count_; }
  /// Frame numbers may skip and restart.
  bool is_counter() const {
    return is_integer() && 2 * unit_step_count_ >= row_count_ && is_mostly_increasing();
  }
  bool is_increasing() const { return row_count_ > 2 && increase_count_ == row_count_ - 1; }
  bool is_elapsed_time() const { return starts_at_zero_ && is_increasing(); }

 private:
  bool is_mostly_increasing() const { return 4 * increase_count_ >= 3 * (row_count_ - 1); }

  Index row_count_ = 0, filled_count_ = 0, integer_count_ = 0, zero_count_ = 0, text_count_ = 0;
  Index digits_count_ = 0, file_name_count_ = 0, increase_count_ = 0, unit_step_count_ = 0;
  double previous_ = kNaN;
  bool starts_at_zero_ = false;
};

/// Returns whether a frame of some layout, or of `format.own`, has `count` values.
inline bool is_valid_value_count(Index count, const ClipFormat& format) {
  const auto matches = [&](Index points) {
    return count == 2 * points || count == 3 * points || count == 4 * points;
  };
  if (format.own && matches(format.own->joints())) return true;
  return std::ranges::any_of(get_layouts(), [&](const Layout& layout) {
    return (format.layout.empty() ? !format.own : layout.name == format.layout) &&
           (matches(layout.points()) || count == 3 * layout.points() + layout.body.size());
  });
}

class UnnamedColumnClassifier {
 public:
  UnnamedColumnClassifier(const TableRows& table, const ClipFormat& format, TableColumns& columns)
      : format_(format),
        columns_(columns),
        values_(find_numbered_columns(table.header)),
        profiles_(table.header.size()) {
    if (std::ranges::all_of(table.header, &std::string::empty)) {
      values_ = {0, std::ssize(table.header)};
      columns_.row_index = kNoColumn;
    }
    require(values_.size() >= kMinUnnamedValues,
            "no joints in the column names, expected names such as pose_11_x, left_hand_0_x or nose_x");
    ColumnSelection outer;
    for (Index i = values_.begin; i < values_.end; ++i) {
      if (std::min(i - values_.begin, values_.end - 1 - i) < 3 * kMaxKeyColumns) outer.text.push_back(i);
    }
    Index row_count = 0;
    table.read_rows(outer, [&](const TableRow& row) {
      if (row.is_blank()) return;
      require_table_size(++row_count, 0);
      for (const Index column : outer.text) profiles_[column].add(row.cells[column]);
    });
  }

  /// Fills `unnamed_values`, and gives each other column its role.
  void classify() {
    const Range all = values_;
    // Text is never a value, and neither is a column further out.
    for (Index i = 0; i < kMaxKeyColumns && all.size() - i > kMinUnnamedValues; ++i) {
      if (profiles_[all.begin + i].is_text()) values_.begin = all.begin + i + 1;
      if (profiles_[all.end - 1 - i].is_text()) values_.end = all.end - 1 - i;
    }
    if (values_.size() >= kMinUnnamedValues) values_ = choose_value_range();
    for (Index column = all.begin; column < all.end; ++column) {
      if (column >= values_.begin && column < values_.end) {
        columns_.unnamed_values.push_back(column);
      } else if (!profiles_[column].is_empty()) {
        assign_role(column);
      }
    }
  }

 private:
  /// Returns whether `count` columns from `first` are fractional, so that integers beside them stand out.
  bool are_fractional(Index first, Index count) const {
    return first >= values_.begin && first + count <= values_.end &&
           std::ranges::none_of(std::span(profiles_).subspan(first, count),
                                &ColumnProfile::is_evident_integer);
  }

  /// Drops integer columns from either end, and a timestamp from the start, to leave a valid count.
  Range choose_value_range() const {
    const auto [begin, end] = values_;
    Index leading = 0;
    while (leading < 3 && begin + leading < end &&
           (profiles_[begin + leading].is_integer() ||
            (leading < 2 && profiles_[begin + leading].is_increasing())))
      ++leading;
    // If the previous point ends in integers too, the last column is a confidence of 0 or 1.
    const bool is_last_distinct = profiles_[end - 1].is_evident_integer() && are_fractional(end - 5, 4);
    const bool may_drop_last = is_last_distinct || profiles_[end - 1].is_empty() ||
                               (profiles_[end - 1].is_integer() && profiles_[end - 2].is_integer());

    // Some counts are valid with and without a column: 100 is 25 x 4, and also 1 + 33 x 3.
    Range evident = values_;
    while (evident.begin < begin + leading &&
           (profiles_[evident.begin].is_evident_integer() || profiles_[evident.begin].is_elapsed_time()))
      ++evident.begin;
    const bool is_origin =
        evident.begin == begin + 2 && profiles_[begin].is_zero() && profiles_[begin + 1].is_zero();
    if (is_origin || !are_fractional(evident.begin, evident.begin == begin + 1 ? 2 : 4))
      evident.begin = begin;
    if (is_last_distinct) --evident.end;
    if (is_valid_value_count(evident.size(), format_)) return evident;

    for (Index dropped = 0; dropped <= leading + 1; ++dropped) {
      if (!is_valid_value_count(values_.size() - dropped, format_)) continue;
      const Range without_first{begin + dropped, end}, without_last{begin + dropped - 1, end - 1};
      if (dropped == 0 || (dropped <= leading && !may_drop_last)) return without_first;
      if (!may_drop_last) break;
      if (dropped > leading || profiles_[end - 1].is_empty()) return without_last;
      require(profiles_[begin + dropped - 1].is_counter(),
              "either column {} or column {} is not a coordinate; add a header row that names it, such as "
              "label,0,1,2,...",
              begin + dropped, end);
      return without_first;
    }
    return evident;
  }

  void assign_role(Index column) {
    const ColumnProfile& profile = profiles_[column];
    Index& role = profile.is_counter()      ? columns_.frame
                  : profile.is_increasing() ? columns_.time
                  : profile.is_file_name()  ? columns_.clip
                                            : columns_.label;
    require(
        role == kNoColumn,
        "columns {} and {} are not coordinates, and their roles are ambiguous; add a header row that names "
        "them, such as video_id,frame,label,0,1,2,...",
        role + 1, column + 1);
    role = column;
    columns_.has_unnamed_label |= &role == &columns_.label;
  }

  const ClipFormat& format_;
  TableColumns& columns_;
  Range values_;
  std::vector<ColumnProfile> profiles_;
};

}  // namespace kinegraph::formats::detail
