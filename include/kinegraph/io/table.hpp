#pragma once

// TSV and CSV parsing, tolerant of spreadsheet exports. Link kinegraph::formats to use this header.

#include <csv.h>

#include <numeric>
#include <optional>

#include "kinegraph/io/table_rows.hpp"
#include "kinegraph/io/text.hpp"

namespace kinegraph {

struct Table {
  struct Row {
    Index line = 1;
    std::vector<std::string> cells{};
  };

  std::vector<std::string> header;  ///< in lower case
  std::vector<Row> rows;            ///< each has `header.size()` cells

  std::optional<std::size_t> column(const std::string& name) const {
    const auto found = std::ranges::find(header, name);
    if (found == header.end()) return std::nullopt;
    require(std::count(found, header.end(), name) == 1, "two columns are named {}", name);
    return found - header.begin();
  }
};

/// Quotes and escapes `cell` for CSV output.
inline std::string quote_cell(const std::string& cell) {
  std::string result(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(result.data(), result.size(), cell.data(), cell.size());
  return result;
}

/// Rejects a multi-line cell: an unterminated quote absorbs the following rows.
inline void require_single_line(const std::string& cell, Index line) {
  require(cell.find_first_of("\r\n") == std::string::npos,
          "line {} has a cell that spans several lines; check for an unterminated quote", line);
}

/// Returns whether a cell equals the lower-case `value`, ignoring case.
inline bool contains_cell(Cells cells, const std::string& value) {
  return std::ranges::any_of(cells, [&](auto cell) { return to_lower_case(std::string(cell)) == value; });
}

namespace detail {

/// Calls `callback(line, cells)` for each non-empty row, with the cells trimmed.
inline void split_rows(std::string_view source, char separator, Index line,
                       const std::function<void(Index, Cells)>& callback) {
  // Exceptions must not unwind through libcsv, so its callbacks only accumulate state.
  struct State {
    std::string bytes;
    std::vector<std::size_t> cell_ends;
    bool row_done = false;
  } state;
  const auto on_cell = [](void* bytes, std::size_t size, void* data) {
    auto& target = *static_cast<State*>(data);
    if (target.cell_ends.size() > kMaxTableColumns) return;
    if (size > 0) target.bytes.append(static_cast<const char*>(bytes), size);
    target.cell_ends.push_back(target.bytes.size());
  };
  const auto on_row = [](int, void* data) { static_cast<State*>(data)->row_done = true; };
  csv_parser parser{};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> parser_guard(&parser, csv_free);
  csv_set_delim(&parser, separator);
  csv_set_blk_size(&parser, 1 << 20);
  csv_set_space_func(&parser, [](unsigned char character) { return character == ' ' ? 1 : 0; });
  std::vector<std::string_view> cells;
  for (Index first_line = line; !source.empty(); ++line) {
    const std::string_view line_text = pop_line(source);
    require(
        csv_parse(&parser, line_text.data(), line_text.size(), on_cell, on_row, &state) == line_text.size(),
        "line {} has a cell that is too long", line);
    if (source.empty()) csv_fini(&parser, on_cell, on_row, &state);
    require(state.cell_ends.size() <= kMaxTableColumns, "line {} has more than {} cells", first_line,
            kMaxTableColumns);
    if (!state.row_done) {
      if (state.cell_ends.empty() && trim_whitespace(line_text).empty()) first_line = line + 1;
      continue;
    }
    cells.clear();
    for (std::size_t start = 0; const std::size_t end : state.cell_ends) {
      cells.push_back(trim_whitespace({state.bytes.data() + start, end - start}));
      start = end;
    }
    if (separator == ' ') std::erase(cells, "");  // columns may be aligned with runs of spaces
    callback(std::exchange(first_line, line + 1), cells);
    state.bytes.clear();
    state.cell_ends.clear();
    state.row_done = false;
  }
}

}  // namespace detail

/// A table's text with its header located. Title lines may precede the header. The separator is the first of
/// `separators` that yields a row accepted by `is_header`. `header` is empty if there is no such row.
class TableText : public TableRows {
 public:
  TableText(std::string_view source, const std::function<bool(Cells)>& is_header,
            std::string_view separators = "\t,;|")
      : source_(source), body_(source) {
    constexpr Index kMaxPreambleLines = 200;
    while (header.empty() && !body_.empty() && ++header_line_ <= kMaxPreambleLines) {
      header_offset_ = source.size() - body_.size();
      const std::string_view line = pop_line(body_);
      for (const char separator : separators) {
        if (!header.empty() || !line.contains(separator)) continue;
        separator_ = separator;
        detail::split_rows(line, separator, header_line_, [&](Index, Cells cells) {
          if (is_header(cells)) header.assign(cells.begin(), cells.end());
        });
      }
    }
  }

  /// Makes the row that was taken for the header the first data row, and leaves the columns unnamed.
  void treat_header_as_data() {
    std::ranges::fill(header, "");
    body_ = source_.substr(header_offset_);
    --header_line_;
  }

  /// Fills `upper_headers` with the rows above the header.
  void read_upper_headers() {
    detail::split_rows(source_.substr(0, header_offset_), separator_, 1, [&](Index, Cells cells) {
      if (!is_blank(cells)) upper_headers.emplace_back(cells.begin(), cells.end());
    });
  }

  void read_rows(const ColumnSelection&,
                 const std::function<void(const TableRow&)>& callback) const override {
    for_each_row([&](Index line, Cells cells) { callback({line, cells}); });
  }

  /// Calls `callback(line, cells)` for each row after the header. Short rows are padded. Long rows are
  /// rejected: they imply an unquoted separator in a cell, which cannot be located reliably.
  void for_each_row(const std::function<void(Index, Cells)>& callback) const {
    std::vector<std::string_view> padded;
    detail::split_rows(body_, separator_, header_line_ + 1, [&](Index line, Cells cells) {
      if (cells.size() < header.size()) {
        if (cells.size() == 1 && cells[0].empty()) return;
        padded.assign(cells.begin(), cells.end());
        padded.resize(header.size());
        cells = padded;
      }
      require(is_blank(cells.subspan(header.size())),
              "line {} has {} cells, expected {} as in the header; put quotes around a cell that contains "
              "the separator",
              line, cells.size(), header.size());
      cells = cells.first(header.size());
      // Concatenated files repeat the header.
      if (!std::ranges::equal(cells, header) || is_blank(cells)) callback(line, cells);
    });
  }

 private:
  std::string_view source_, body_;
  std::size_t header_offset_ = 0;
  Index header_line_ = 0;
  char separator_ = ',';
};

/// Copies all cells of `rows`. Blank rows are skipped.
inline Table load_table(const TableRows& rows) {
  constexpr std::size_t kMaxCells = 20'000'000;
  Table table{rows.header, {}};
  for (auto& name : table.header) name = to_lower_case(name);
  ColumnSelection columns{std::vector<Index>(rows.header.size())};
  std::ranges::iota(columns.text, 0);
  rows.read_rows(columns, [&](const TableRow& row) {
    require(table.rows.size() * row.cells.size() < kMaxCells, "the table has more than {} cells", kMaxCells);
    if (is_blank(row.cells)) return;
    table.rows.push_back({row.line, {}});
    for (const std::string_view cell : row.cells)
      table.rows.back().cells.push_back(replace_all(cell, kNoBreakSpace, " "));
  });
  return table;
}

/// The header is the first row with a cell equal to `key`, ignoring case.
inline Table parse_table(std::string_view source, const std::string& key) {
  const TableText table_text(source, [&](Cells cells) { return contains_cell(cells, key); });
  require(!table_text.header.empty(),
          "no header row, expected column names that include \"{}\", separated by tabs, commas or semicolons",
          key);
  return load_table(table_text);
}

inline Table read_table(const Path& path, const std::string& key) {
  return parse_table(read_text(path), key);
}

}  // namespace kinegraph
