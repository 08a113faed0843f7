#include "kinegraph/io/parquet.hpp"
#include "modules.hpp"

extern "C" const void* kinegraph_module() {
  static constexpr kinegraph::cli::ParquetModule kTable{kinegraph::open_parquet};
  return &kTable;
}
