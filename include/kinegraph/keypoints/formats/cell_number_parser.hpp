#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/io/table_rows.hpp"
#include "kinegraph/io/text.hpp"

namespace kinegraph::formats {

/// Parses the numeric cells of one table. The decimal mark may be '.' or ',', but not both. "1,234" is
/// ambiguous between 1234 and 1.234 until another cell shows that the comma is the decimal mark.
class CellNumberParser {
 public:
  /// Returns NaN for an empty cell or a missing-value marker such as "n/a".
  double operator()(std::string_view cell, Index line) {
    if (cell.empty()) return kNaN;
    if (double value = 0; parse_double(cell, value)) {
      if (decimal_mark_ != '.' || !is_mark_certain_) {
        if (cell.contains('.')) record_decimal_mark('.', cell, line);
        has_large_integer_ |= std::abs(value) >= 100;
      }
      return value;
    }
    const auto number = parse_localised_number(cell);
    require(number.has_value(), "line {} has \"{}\", expected a number", line, cell.substr(0, 40));
    if (const auto mark = cell.find_last_of(".,"); mark != cell.npos)
      record_decimal_mark(cell[mark], cell, line);
    return *number;
  }

  double operator()(const TableRow& row, Index column) {
    const std::string_view cell = row.cells[column];
    return cell.empty() && !row.numbers.empty() ? row.numbers[column] : (*this)(cell, row.line);
  }

  /// Call after the last cell. A point counts as a decimal mark unless the table mixes "1.234" with "567".
  void require_unambiguous() const {
    require(decimal_mark_ == 0 || is_mark_certain_ || (decimal_mark_ == '.' && !has_large_integer_),
            "line {} has \"{}\", in which '{}' may be a decimal mark or a thousands separator; write the "
            "numbers with a decimal point and no thousands separator",
            ambiguous_line_, ambiguous_cell_, decimal_mark_);
  }

  /// Parses a number with either decimal mark, or a missing-value marker. Returns nothing for other text.
  static std::optional<double> parse_localised_number(std::string_view cell) {
    static const std::set<std::string> missing_markers{"", "null", "none", "na", "n/a", "#n/a", "<na>"};
    std::string text = to_lower_case(std::string(cell.substr(cell.starts_with('+') ? 1 : 0)));
    if (missing_markers.contains(text)) return kNaN;
    if (text.starts_with("\xe2\x88\x92")) text.replace(0, 3, "-");  // U+2212 MINUS SIGN
    // If a cell has both marks, the first is the thousands separator, which precedes groups of three digits.
    if (auto mark = text.find_last_of(".,"); mark != text.npos) {
      const char separator = text[mark] == '.' ? ',' : '.';
      text[mark] = '.';
      while (mark > 4 && text[mark - 4] == separator) text.erase(mark -= 4, 1);
    }
    double value = 0;
    return parse_double(text, value) ? std::optional(value) : std::nullopt;
  }

 private:
  static bool parse_double(std::string_view cell, double& value) {
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
    return error == std::errc{} && end == cell.data() + cell.size();
  }

  /// Returns whether `cell` can be an integer from 1,000 to 99,999. No coordinate in pixels is larger.
  static bool may_have_thousands_separator(std::string_view cell) {
    constexpr std::string_view kDigits = "0123456789";
    cell.remove_prefix(std::min(cell.find_first_of("0123456789.,"), cell.size()));
    const std::size_t mark = cell.find_first_not_of(kDigits);
    return (mark == 1 || mark == 2) && cell[0] != '0' && cell.size() == mark + 4 &&
           cell.find_last_not_of(kDigits) == mark;
  }

  void record_decimal_mark(char mark, std::string_view cell, Index line) {
    require(decimal_mark_ == 0 || decimal_mark_ == mark,
            "line {} has \"{}\", but an earlier number uses '{}' as the decimal mark; use one decimal mark "
            "and no thousands separator",
            line, cell.substr(0, 40), decimal_mark_);
    if (decimal_mark_ == 0) {
      ambiguous_cell_ = cell;
      ambiguous_line_ = line;
    }
    decimal_mark_ = mark;
    is_mark_certain_ = is_mark_certain_ || !may_have_thousands_separator(cell);
  }

  char decimal_mark_ = 0;
  bool is_mark_certain_ = false, has_large_integer_ = false;
  std::string ambiguous_cell_;
  Index ambiguous_line_ = 0;
};

}  // namespace kinegraph::formats
