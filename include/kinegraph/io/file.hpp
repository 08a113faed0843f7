#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kinegraph/core/checksum.hpp"
#include "kinegraph/core/error.hpp"
#include "kinegraph/core/index.hpp"
#include "kinegraph/platform/atomic_file.hpp"
#include "kinegraph/platform/memory.hpp"

namespace kinegraph {

namespace detail {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

inline std::string get_errno_message() { return std::generic_category().message(errno); }

}  // namespace detail

/// Reads a whole file. As in the parsers, errors omit the path, which `with_error_context` adds.
inline std::string read_file(const Path& path, std::int64_t max_bytes) {
  std::error_code error;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, error));
  require(!error, "cannot be read: {}", error.message());
  require(size <= max_bytes, "the file has {} bytes, expected at most {}", size, max_bytes);
  const detail::File file(std::fopen(path.c_str(), "rb"));
  if (!file) fail("cannot be read: {}", detail::get_errno_message());
  std::string bytes;
  bytes.reserve(size);
  platform::prefault_pages(bytes.data(), size);
  bytes.resize(size);
  require(std::fread(bytes.data(), 1, bytes.size(), file.get()) == bytes.size(), "cannot be read to its end");
  return bytes;
}

/// Reads the first `size` bytes, or the whole file if it is shorter.
inline std::string read_file_prefix(const Path& path, std::size_t size) {
  const detail::File file(std::fopen(path.c_str(), "rb"));
  if (!file) fail("cannot be read: {}", detail::get_errno_message());
  std::string bytes(size, '\0');
  bytes.resize(std::fread(bytes.data(), 1, size, file.get()));
  return bytes;
}

/// The file that a chain of symbolic links leads to, even if it does not exist.
inline Path resolve_symlinks(Path path) {
  constexpr int kMaxLinkCount = 40;
  std::error_code ignored;
  for (int link_count = 0; std::filesystem::is_symlink(path, ignored); ++link_count) {
    require(link_count < kMaxLinkCount, "too many levels of symbolic links");
    path = path.parent_path() / std::filesystem::read_symlink(path);
  }
  return path;
}

/// Appends `suffix` to a file's name. If that is too long, a hash of the name replaces the name's end.
inline Path append_to_name(const Path& path, const std::string& suffix) {
  const std::string name = path.filename().string();
  const std::size_t max_length = platform::get_max_name_length(path.parent_path());
  if (name.size() + suffix.size() <= max_length) return path.string() + suffix;
  Checksum hash;
  hash.add(name);
  const std::string ending = "-" + hash.to_string() + suffix;
  std::size_t length = max_length - std::min(max_length, ending.size());
  while (length > 0 && (name[length] & 0xc0) == 0x80) --length;  // do not split a UTF-8 sequence
  return path.parent_path() / (name.substr(0, length) + ending);
}

namespace detail {

/// Opens the file that will replace `path`, or the target of `path` if that is a symbolic link.
inline platform::AtomicFile open_replacement(const Path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  require(fs::status_known(status), "cannot be written: {}", error.message());
  require(path.has_filename() && (!fs::exists(status) || fs::is_regular_file(status)),
          "cannot be written: the path is not a regular file");
  try {
    return platform::AtomicFile(resolve_symlinks(path));
  } catch (const std::system_error& failure) {
    fail("the parent directory is not writable: {}", failure.code().message());
  }
}

}  // namespace detail

/// Fails early if `write_file` would fail later, for example after an hour of training.
inline void require_writable(const Path& path) {
  with_error_context(path, [&] { detail::open_replacement(path); });
}

/// Writes `chunks` atomically, so that a kill or a full disk never leaves a partial file at `path`.
inline void write_file(const Path& path, const std::vector<std::string_view>& chunks) {
  with_error_context(path, [&] {
    platform::AtomicFile file = detail::open_replacement(path);
    try {
      for (const auto chunk : chunks) file.append(chunk);
      file.commit();
    } catch (const std::system_error& failure) {
      fail("cannot be written: {}", failure.code().message());
    }
  });
}

}  // namespace kinegraph
