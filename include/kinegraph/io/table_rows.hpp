#pragma once

// The interface between a table's container, text or Parquet, and the code that interprets its cells.

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kinegraph/core/index.hpp"

namespace kinegraph {

using Cells = std::span<const std::string_view>;

inline constexpr std::size_t kMaxTableColumns = 1 << 15;
inline constexpr Index kNoColumn = -1;

inline bool is_blank(Cells cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) { return cell.empty(); });
}

/// One row, indexed by column. It is valid only during the callback that receives it.
struct TableRow {
  Index line;  ///< for messages; in a container without lines, the row number from 1
  Cells cells;
  /// Empty for text. A typed container puts a number here, NaN if it is null, and leaves its cell empty.
  std::span<const double> numbers{};

  bool is_blank() const { return numbers.empty() && kinegraph::is_blank(cells); }
  std::string_view get_text(Index column) const { return column == kNoColumn ? "" : cells[column]; }
};

/// The columns that a caller uses, so that a columnar container can skip the others. `kNoColumn` is ignored.
struct ColumnSelection {
  std::vector<Index> text{};     ///< delivered in `TableRow::cells`
  std::vector<Index> numbers{};  ///< delivered in `TableRow::numbers` if they have a numeric type
};

class TableRows {
 public:
  std::vector<std::string> header;  ///< a name for each column, which may be empty
  /// The rows directly above `header`, top first, if the header has several rows.
  std::vector<std::vector<std::string>> upper_headers;

  virtual ~TableRows() = default;

  /// Calls `callback` for each row after the header. It may be called again for another pass.
  virtual void read_rows(const ColumnSelection& columns,
                         const std::function<void(const TableRow&)>& callback) const = 0;

 protected:
  TableRows() = default;
  TableRows(const TableRows&) = default;
  TableRows(TableRows&&) = default;
  TableRows& operator=(const TableRows&) = default;
  TableRows& operator=(TableRows&&) = default;
};

}  // namespace kinegraph
