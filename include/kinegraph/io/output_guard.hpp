#pragma once

// Which existing file an output may replace. The file's contents decide, and never its name.

#include <algorithm>
#include <functional>
#include <set>

#include "kinegraph/io/file.hpp"

namespace kinegraph {

/// Existing files, which it recognises under any name or link.
class FileSet {
 public:
  FileSet(std::initializer_list<Path> paths = {}) { add(paths); }
  explicit FileSet(const std::vector<Path>& paths) { add(paths); }

  void add(const std::vector<Path>& paths) {
    for (const Path& path : paths) {
      if (const auto id = platform::get_file_id(path)) ids_.insert(*id);
    }
  }

  bool contains(const Path& path) const {
    const auto id = platform::get_file_id(path);
    return id && ids_.contains(*id);
  }

 private:
  std::set<platform::FileId> ids_;
};

struct OutputGuard {
  FileSet inputs{};
  bool force = false;

  /// Fails unless `output` is writable, and replacing it loses nothing but an earlier output. `has_kind`
  /// tests an existing file, and `kind` completes the message "the file exists and is not ...".
  void require_replaceable(const Path& output, std::string_view kind,
                           const std::function<bool(const Path&)>& has_kind) const {
    require_writable(output);
    if (force || !std::filesystem::exists(output)) return;
    require(!inputs.contains(output),
            "{}: the output is also an input, and would be overwritten; choose another name, or pass --force",
            output.string());
    const bool is_empty = std::filesystem::is_empty(output);  // as mktemp creates it
    require(is_empty || with_error_context(output, [&] { return has_kind(output); }),
            "{}: the file exists and is not {}; choose another name, or pass --force to replace it",
            output.string(), kind);
  }
};

}  // namespace kinegraph
