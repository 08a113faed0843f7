#pragma once

// What std::filesystem lacks.

#include <sys/stat.h>

#include <filesystem>
#include <optional>

#include "kinegraph/platform/descriptor.hpp"

namespace kinegraph::platform {

/// Equal for all names of one file.
using FileId = std::pair<dev_t, ino_t>;

/// Follows symbolic links. Returns nothing if there is no such file.
inline std::optional<FileId> get_file_id(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

/// The maximum length of a file name in `directory`, in bytes.
inline std::size_t get_max_name_length(const std::filesystem::path& directory) {
  const auto length = pathconf((directory / ".").c_str(), _PC_NAME_MAX);
  return length > 0 ? length : 255;
}

/// Makes a rename in `directory` survive a power failure, where the file system supports that.
inline void sync_directory(const std::filesystem::path& directory) {
  const Descriptor descriptor(open((directory / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (descriptor.is_valid()) fsync(descriptor.get_number());
}

}  // namespace kinegraph::platform
