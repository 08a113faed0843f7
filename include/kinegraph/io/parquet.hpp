#pragma once

// Reads Parquet tables through Apache Arrow. Link kinegraph::parquet to use this header.

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <limits>
#include <map>

#include "kinegraph/core/error.hpp"
#include "kinegraph/io/table_rows.hpp"

namespace kinegraph {
namespace detail {

inline void check_arrow_status(const arrow::Status& status) {
  require(status.ok(), "cannot be read as Parquet: {}", status.message());
}

template <class T>
T unwrap_arrow_result(arrow::Result<T> result) {
  check_arrow_status(result.status());
  return std::move(result).ValueUnsafe();
}

/// Returns `function()`. Parts of the Parquet library throw their own exception instead of returning a
/// status.
auto translate_parquet_exception(const auto& function) {
  try {
    return function();
  } catch (const parquet::ParquetException& error) {
    fail("cannot be read as Parquet: {}", error.what());
  }
}

/// The top-level columns of a Parquet file. Nested columns, such as lists, are omitted.
class ParquetTable : public TableRows {
 public:
  explicit ParquetTable(std::shared_ptr<arrow::io::RandomAccessFile> file) {
    // Buffered streams bound the memory by the batch size, where the default reads a whole row group.
    parquet::ReaderProperties file_properties;
    file_properties.enable_buffered_stream();
    file_properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties properties;
    properties.set_pre_buffer(false);
    properties.set_batch_size(kBatchRows);
    parquet::arrow::FileReaderBuilder builder;
    check_arrow_status(builder.Open(std::move(file), file_properties));
    reader_ = unwrap_arrow_result(builder.properties(properties)->Build());

    for (const parquet::arrow::SchemaField& field : reader_->manifest().schema_fields) {
      if (!field.is_leaf()) continue;
      // pandas' name for an unnamed index, which is an empty name in its CSV files.
      header.push_back(field.field->name() == "__index_level_0__" ? "" : field.field->name());
      leaf_indices_.push_back(field.column_index);
    }
    require_in_range<std::size_t>("the number of columns", header.size(), 1, kMaxTableColumns);
    require_in_range<std::int64_t>("the number of rows", reader_->parquet_reader()->metadata()->num_rows(), 0,
                                   kMaxRows);
  }

  void read_rows(const ColumnSelection& selection,
                 const std::function<void(const TableRow&)>& callback) const override {
    std::map<Index, bool> is_text_by_column;
    for (const Index column : selection.numbers) is_text_by_column[column] = false;
    for (const Index column : selection.text) is_text_by_column[column] = true;
    is_text_by_column.erase(kNoColumn);
    if (is_text_by_column.empty()) is_text_by_column[0] = true;  // the rows are still counted
    std::vector<int> leaves;
    leaves.reserve(is_text_by_column.size());
    for (const auto& entry : is_text_by_column) leaves.push_back(leaf_indices_[entry.first]);

    std::vector<std::string_view> cells(header.size());
    std::vector<double> numbers(header.size(), kNull);
    Index line = 0;
    // One row group at a time: a corrupt row count in one cannot shift the columns of the next.
    for (int row_group = 0; row_group < reader_->num_row_groups(); ++row_group) {
      const auto batches = translate_parquet_exception(
          [&] { return unwrap_arrow_result(reader_->GetRecordBatchReader({row_group}, leaves)); });
      while (const auto batch =
                 translate_parquet_exception([&] { return unwrap_arrow_result(batches->Next()); })) {
        const Batch columns = convert_batch(*batch, is_text_by_column);
        require(line + batch->num_rows() <= kMaxRows, "the table has more than {} rows", kMaxRows);
        for (std::int64_t i = 0; i < batch->num_rows(); ++i) {
          for (const auto& [column, array] : columns.text)
            cells[column] = array->IsNull(i) ? "" : array->GetView(i);
          for (const auto& [column, array] : columns.numbers)
            numbers[column] = array->IsNull(i) ? kNull : array->Value(i);
          callback({++line, cells, numbers});
        }
      }
    }
  }

 private:
  static constexpr std::int64_t kBatchRows = 1024, kMaxRows = 1 << 28;
  static constexpr double kNull = std::numeric_limits<double>::quiet_NaN();

  struct Batch {
    std::vector<std::pair<Index, std::shared_ptr<arrow::StringArray>>> text;
    std::vector<std::pair<Index, std::shared_ptr<arrow::DoubleArray>>> numbers;
  };

  /// Casts each column to double, or to text if it is selected as text or has no numeric type.
  static Batch convert_batch(const arrow::RecordBatch& batch,
                             const std::map<Index, bool>& is_text_by_column) {
    check_arrow_status(batch.ValidateFull());
    Batch result;
    for (int i = 0; const auto& [column, is_text] : is_text_by_column) {
      const auto array = batch.column(i++);
      if (!is_text && arrow::is_numeric(array->type_id())) {
        result.numbers.emplace_back(column, cast_array<arrow::DoubleArray>(*array, arrow::float64()));
      } else {
        result.text.emplace_back(column, cast_array<arrow::StringArray>(*array, arrow::utf8()));
      }
    }
    return result;
  }

  template <class Array>
  static std::shared_ptr<Array> cast_array(const arrow::Array& array,
                                           const std::shared_ptr<arrow::DataType>& type) {
    return std::static_pointer_cast<Array>(unwrap_arrow_result(arrow::compute::Cast(array, type)));
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::vector<int> leaf_indices_;  // of each column in the file's schema
};

inline std::unique_ptr<TableRows> make_parquet_table(std::shared_ptr<arrow::io::RandomAccessFile> file) {
  return translate_parquet_exception([&] { return std::make_unique<ParquetTable>(std::move(file)); });
}

}  // namespace detail

/// Opens a Parquet file, for `ClipFormat::open_parquet`. As in the parsers, errors omit the path.
inline std::unique_ptr<TableRows> open_parquet(const Path& path) {
  return detail::make_parquet_table(
      detail::unwrap_arrow_result(arrow::io::ReadableFile::Open(path.string())));
}

/// The same for the bytes of a file.
inline std::unique_ptr<TableRows> parse_parquet(std::string bytes) {
  return detail::make_parquet_table(
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(bytes))));
}

}  // namespace kinegraph
