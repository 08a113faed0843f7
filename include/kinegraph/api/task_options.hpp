#pragma once

// What all tasks have in common: how they read clips and videos, run a network and report notices.

#include <functional>
#include <memory>
#include <optional>

#include "kinegraph/data/picture.hpp"
#include "kinegraph/infer/recognizer.hpp"
#include "kinegraph/io/manifest_file.hpp"

namespace kinegraph::api {

struct TaskOptions {
  /// Threads, precision, the clips' format and decoding. Tasks read every format, whatever its `reader` is.
  RecognizerOptions recognizer{};
  /// The user's own skeleton, for clips and for a new model.
  std::optional<Skeleton> skeleton{};
  /// Pass `open_video`, from io/video.hpp, to read videos.
  std::unique_ptr<Frames> (*open_video)(const Path&, int threads) = nullptr;
  Path vit_directory{};  ///< of a frozen vision transformer; empty searches near the model
  /// Where its features are cached. Unset uses the user's cache directory, and an empty path disables the
  /// cache.
  std::optional<Path> cache_directory{};
  /// Receives notices and warnings, one line each.
  std::function<void(const std::string&)> on_message{};
  /// Lets an output replace an input, or a file of another kind than the task writes.
  bool force = false;
  /// The directories to try if `vit_directory` is empty. `locate_vit` sets them.
  std::vector<Path> vit_candidates{};

  ManifestColumns columns{};  ///< of manifests, where their names are not the usual ones

  int get_thread_count() const { return recognizer.threads; }
  ClipFormat get_format() const {
    return skeleton ? recognizer.format.for_skeleton(*skeleton) : recognizer.format;
  }
  void log(const std::string& message) const {
    if (on_message) on_message(message);
  }
};

/// Logs a notice if the processor cannot use the requested precision.
Target get_target(const TaskOptions& options);
RecognizerOptions get_recognizer_options(const TaskOptions& options);
std::unique_ptr<Frames> open_frames(const Path& video, const TaskOptions& options);

/// Reads a JSON file that describes a user's own skeleton, unless `path` is the name of a built-in one.
Skeleton read_skeleton(const Path& path);

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/task_options-inl.hpp"
#endif
