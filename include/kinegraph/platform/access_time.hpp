#pragma once

// A file's access time, which std::filesystem lacks.

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <chrono>
#include <filesystem>

namespace kinegraph::platform {

/// Returns the time since the epoch, or 0 if `path` does not exist.
inline std::chrono::nanoseconds get_access_time(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
#ifdef __APPLE__
  const timespec time = status.st_atimespec;
#else
  const timespec time = status.st_atim;
#endif
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Sets the access time to now, which a read does not do under `relatime` or `noatime`. Errors are ignored.
inline void update_access_time(const std::filesystem::path& path) {
  // UTIME_NOW has the resolution of a scheduler tick, too coarse to order consecutive accesses.
  std::array<timespec, 2> times{};
  clock_gettime(CLOCK_REALTIME, times.data());
  times[1].tv_nsec = UTIME_OMIT;
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

}  // namespace kinegraph::platform
