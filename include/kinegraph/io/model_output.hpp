#pragma once

// Writing a model file without losing the trained model that it replaces.

#include "kinegraph/io/model_file.hpp"
#include "kinegraph/io/output_guard.hpp"

namespace kinegraph {
namespace detail {

/// Reads only the header, so a truncated model counts too. Bare weights do not.
inline bool is_model_file(const Path& path) {
  std::uint64_t header_length = 0;
  const std::string start = read_file_prefix(path, sizeof header_length + 1);
  if (start.size() <= sizeof header_length || start.back() != '{') return false;
  std::memcpy(&header_length, start.data(), sizeof header_length);
  return header_length <= kMaxHeaderBytes &&
         read_file_prefix(path, sizeof header_length + header_length).contains("\"kinegraph_format\"");
}

/// An imported model has no history either, but any training moves the batch norms' running means from 0.
inline bool is_untrained(const TensorFile& file) {
  bool has_batch_norm = false;
  for (const auto& [name, tensor] : file.tensors) {
    if (!name.ends_with("running_mean")) continue;
    if (std::ranges::any_of(as_span(tensor), [](float mean) { return mean != 0; })) return false;
    has_batch_norm = true;
  }
  return has_batch_norm && parse_description(file).history.loss.empty();
}

/// False if nothing would be lost, so that a rerun does not displace the backup of the model before it.
inline bool needs_backup(const Path& path, const TensorFile& replacement) {
  if (!std::filesystem::exists(path)) return false;
  try {
    if (!is_model_file(path)) return false;
    const TensorFile file = read_safetensors(path);
    return !is_untrained(file) && compute_checksum(file) != compute_checksum(replacement);
  } catch (const Error&) {
    return true;  // it is damaged, or from a newer version
  }
}

/// NAME.previous, unless that is an input or not a model; then NAME.previous2, and so on.
inline Path choose_backup_path(const Path& model, const FileSet& inputs) {
  namespace fs = std::filesystem;
  for (Index number = 1;; ++number) {
    Path path = append_to_name(model, number == 1 ? ".previous" : text(".previous", number));
    const fs::file_status status = fs::symlink_status(path);
    if (!fs::exists(status) || (fs::is_regular_file(status) && !inputs.contains(path) && is_model_file(path)))
      return path;
  }
}

}  // namespace detail

inline void require_model_output(const Path& path, const OutputGuard& guard) {
  guard.require_replaceable(path, "a kinegraph model", detail::is_model_file);
}

/// Writes `file`. A trained model at `path` is kept beside it, and `on_notice` receives its new name.
inline void replace_model(const Path& path, const TensorFile& file, const OutputGuard& guard,
                          const std::function<void(const std::string&)>& on_notice) {
  const Path target = resolve_symlinks(path);
  if (detail::needs_backup(target, file)) {
    const Path backup = detail::choose_backup_path(target, guard.inputs);
    // A hard link needs no space, and `target` exists at every moment. Not every file system has them.
    std::filesystem::remove(backup);
    std::error_code error;
    std::filesystem::create_hard_link(target, backup, error);
    if (error)
      write_file(backup, {with_error_context(target, [&] { return read_file(target, kMaxModelBytes); })});
    if (on_notice)
      on_notice(std::format("The trained model in {} is kept as {}", path.string(), backup.string()));
  }
  write_safetensors(path, file);
}

}  // namespace kinegraph
