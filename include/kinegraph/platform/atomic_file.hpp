#pragma once

// A file is written under a temporary name, and renamed when it is complete. A directory's temporary names
// are .kinegraph-0.part, .kinegraph-1.part and so on, and a writer locks the one that it uses. The operating
// system releases the locks of a killed process, so the next writer can tell stale files and delete them.

#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>
#include <format>
#include <string_view>
#include <system_error>

#include "kinegraph/platform/file_system.hpp"

namespace kinegraph::platform {

/// Replaces a file in one step, or not at all. Failures throw `std::system_error`.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path target) : target_(std::move(target)) {
    remove_stale_files();
    for (int index = 0; !try_create(get_temporary_path(index));) ++index;
    // The new contents are as private as the old. `commit` sets the exact mode.
    if (struct stat old{}; stat(target_.c_str(), &old) == 0)
      fchmod(file_.get_number(), old.st_mode | S_IWUSR);
  }
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() {
    if (is_same_file(file_, temporary_)) unlink(temporary_.c_str());
  }

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto count = write(file_.get_number(), bytes.data(), bytes.size());
      require_success(count >= 0 || errno == EINTR);
      if (count > 0) bytes.remove_prefix(count);
    }
  }

  void commit() {
    require_success(fsync(file_.get_number()) == 0);
    if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(file_.get_number(), old.st_mode);
    // Another machine can take the name, on a network file system whose locks are local.
    if (!is_same_file(file_, temporary_)) throw std::system_error(ESTALE, std::generic_category());
    require_success(std::rename(temporary_.c_str(), target_.c_str()) == 0);
    sync_directory(target_.parent_path());
  }

 private:
  static void require_success(bool succeeded) {
    if (!succeeded) throw std::system_error(errno, std::generic_category());
  }

  static bool is_same_file(const Descriptor& file, const std::filesystem::path& path) {
    struct stat opened{}, named{};
    return fstat(file.get_number(), &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
  }

  std::filesystem::path get_temporary_path(int index) const {
    return target_.parent_path() / std::format(".kinegraph-{}.part", index);
  }

  /// Probes names instead of listing the directory, which may hold a million clips.
  void remove_stale_files() const {
    constexpr int kMaxGap = 16;
    for (int index = 0, end = kMaxGap; index < end; ++index) {
      const std::filesystem::path path = get_temporary_path(index);
      const Descriptor file(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
      if (!file.is_valid()) continue;
      end = index + 1 + kMaxGap;
      if (flock(file.get_number(), LOCK_EX | LOCK_NB) == 0 && is_same_file(file, path)) unlink(path.c_str());
    }
  }

  /// Returns false if another writer has the name, or deleted the new file as stale before it was locked.
  bool try_create(const std::filesystem::path& path) {
    Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    require_success(file.is_valid() || errno == EEXIST);
    if (!file.is_valid()) return false;
    // Any other error means a file system without locks, where no file is taken for stale.
    if (flock(file.get_number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    if (!is_same_file(file, path)) return false;
    file_ = std::move(file);
    temporary_ = path;
    return true;
  }

  std::filesystem::path target_, temporary_;
  Descriptor file_;
};

}  // namespace kinegraph::platform
