#pragma once

#include <dlfcn.h>

#include <expected>
#include <format>
#include <string>

namespace kinegraph::platform {

/// Loads a shared library permanently, from a directory that is relative to the program's own. Returns the
/// address of one of its symbols, or the loader's error message.
inline std::expected<void*, std::string> load_symbol(std::string_view directory,
                                                     std::string_view library_name, const char* symbol) {
  void* library = dlopen(std::format("$ORIGIN/{}/lib{}.so", directory, library_name).c_str(), RTLD_NOW);
  void* address = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (address == nullptr) return std::unexpected(dlerror());  // NOLINT(concurrency-mt-unsafe)
  return address;
}

}  // namespace kinegraph::platform
