#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "kinegraph/core/error.hpp"
#include "kinegraph/platform/descriptor.hpp"

namespace kinegraph::platform {

/// An unlinked file in TMPDIR, which is deleted however the process ends. Threads may share one.
class TemporaryFile {
 public:
  TemporaryFile() {
    std::string name = directory_ / "kinegraph-XXXXXX";
    file_ = Descriptor(mkstemp(name.data()));
    require_success(file_.is_valid() && unlink(name.c_str()) == 0);
  }

  /// Returns the offset of the appended bytes.
  std::int64_t append(std::span<const std::byte> bytes) {
    const std::int64_t offset = size_.fetch_add(std::ssize(bytes));
    require_success(bytes.empty() ||
                    pwrite(file_.get_number(), bytes.data(), bytes.size(), offset) == std::ssize(bytes));
    return offset;
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) const {
    require_success(bytes.empty() ||
                    pread(file_.get_number(), bytes.data(), bytes.size(), offset) == std::ssize(bytes));
  }

 private:
  void require_success(bool succeeded) const {
    require(succeeded, "cannot store the clips in {}; set TMPDIR to a directory with enough free space",
            directory_.string());
  }

  Path directory_ = std::filesystem::temp_directory_path();
  Descriptor file_;
  std::atomic<std::int64_t> size_ = 0;
};

}  // namespace kinegraph::platform
