#pragma once

// FFmpeg, Arrow and MPI depend on dozens of shared libraries, which take longer to load than a prediction
// takes to run. So the program reaches them through its own modules, and loads one only when a command needs
// it.

#include "kinegraph/core/team.hpp"
#include "kinegraph/data/picture.hpp"
#include "kinegraph/io/table_rows.hpp"

namespace kinegraph::cli {

struct VideoModule {
  static constexpr const char *kName = "kinegraph-video", *kDependency = "FFmpeg's libraries";
  std::unique_ptr<Frames> (*open)(const Path&, int threads);
  void (*write_png)(const Path&, const Picture&);
};

struct ParquetModule {
  static constexpr const char *kName = "kinegraph-parquet",
                              *kDependency =
                                  "Apache Arrow's libparquet, which scripts/install-arrow installs";
  std::unique_ptr<TableRows> (*open)(const Path&);
};

struct MpiModule {
  static constexpr const char *kName = "kinegraph-mpi", *kDependency = "MPI";
  std::unique_ptr<Team> (*join)();
};

}  // namespace kinegraph::cli
