#pragma once

#include "kinegraph/platform/shared_library.hpp"
#include "modules.hpp"

namespace kinegraph::cli {

/// Returns the function table that a module exports through `kinegraph_module`. The module is beside the
/// program in a build tree, and in KINEGRAPH_MODULE_DIRECTORY once installed.
template <class Module>
const Module& load_module() {
  static const Module* const table = [] {
    std::vector<std::string> errors;
    for (const char* directory : {".", KINEGRAPH_MODULE_DIRECTORY}) {
      const auto symbol = platform::load_symbol(directory, Module::kName, "kinegraph_module");
      if (symbol) return static_cast<const Module*>(reinterpret_cast<const void* (*)()>(*symbol)());
      errors.push_back(symbol.error());
    }
    fail("this needs a kinegraph that was built with {}: {}", Module::kDependency, join(errors, "; "));
  }();
  return *table;
}

/// For `ClipFormat::open_parquet`. The module is loaded with the first Parquet file.
inline std::unique_ptr<TableRows> open_parquet_with_module(const Path& path) {
  return load_module<ParquetModule>().open(path);
}

}  // namespace kinegraph::cli
