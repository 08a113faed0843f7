#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

namespace kinegraph::platform {

/// Empty if the variable is not set.
inline std::string get_environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here calls setenv
  return value != nullptr ? value : "";
}

/// The user's directory for cached files, or empty if there is none.
inline std::filesystem::path get_user_cache_directory() {
  const std::filesystem::path cache = get_environment_variable("XDG_CACHE_HOME"),
                              home = get_environment_variable("HOME");
  return !cache.empty() || home.empty() ? cache : home / ".cache";
}

inline bool is_stderr_terminal() { return isatty(STDERR_FILENO) == 1; }

/// The peak resident set size of this process.
inline std::int64_t get_peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return std::int64_t{usage.ru_maxrss} << 10;
#endif
}

/// Makes malloc reuse freed blocks of a few megabytes, because page faults dominate the time to open a model.
/// It affects the whole process, so only a program's `main` should call it.
inline void retain_freed_memory() {
#ifdef M_MMAP_THRESHOLD
  mallopt(M_MMAP_THRESHOLD, 8 << 20);   // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe)
#endif
}

}  // namespace kinegraph::platform
