#pragma once

// The files of `stitch`: the clips 1.npy, 2.npy, ... and a manifest. Other files in their directory are left
// alone.

#include <charconv>

#include "kinegraph/io/array_output.hpp"

namespace kinegraph::api::detail {

struct StitchDirectory {
  static constexpr std::string_view kFirstColumns = "path\tglosses\tframes";

  Path directory;

  Path get_manifest_path() const { return directory / "sentences.tsv"; }
  Path get_clip_path(Index number) const { return directory / text(number, ".npy"); }

  /// Creates the directory. Fails if the manifest or one of `clip_count` clips would replace another file.
  void require_replaceable(Index clip_count, const OutputGuard& guard) const {
    with_error_context(directory, [&] {
      std::error_code error;
      std::filesystem::create_directories(resolve_symlinks(directory), error);
      require(!error, "cannot be created as a directory: {}", error.message());
    });
    const Index listed_count = count_listed_clips();
    guard.require_replaceable(get_manifest_path(), "a manifest that stitch wrote",
                              [&](const Path&) { return listed_count > 0; });
    for (const Index number : list_clip_numbers()) {
      if (number > clip_count) continue;
      guard.require_replaceable(get_clip_path(number), "a clip that stitch wrote",
                                [&](const Path&) { return is_stitched(number, listed_count); });
    }
  }

  /// Deletes an earlier run's files, so that no manifest ever lists the clips of two runs.
  void remove_earlier_run(const FileSet& inputs) const {
    const Index listed_count = count_listed_clips();
    for (const Index number : list_clip_numbers()) {
      const Path path = get_clip_path(number);
      if (is_stitched(number, listed_count) && !inputs.contains(path))
        std::filesystem::remove(resolve_symlinks(path));
    }
    std::filesystem::remove(resolve_symlinks(get_manifest_path()));
  }

 private:
  std::vector<Index> list_clip_numbers() const {
    std::vector<Index> numbers;
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
      const std::string name = entry.path().filename().string();
      Index number = 0;
      std::from_chars(name.data(), name.data() + name.size(), number);
      if (number > 0 && name == text(number, ".npy")) numbers.push_back(number);
    }
    return numbers;
  }

  /// Returns 0 unless the manifest is one that `stitch` wrote.
  Index count_listed_clips() const {
    if (!std::filesystem::is_regular_file(get_manifest_path())) return 0;
    const std::string table =
        with_error_context(get_manifest_path(), [&] { return read_file(get_manifest_path(), kMaxNpyBytes); });
    if (!table.starts_with(kFirstColumns) || !table.ends_with('\n')) return 0;
    Index count = 0;
    for (std::size_t row = table.find('\n') + 1; row < table.size(); row = table.find('\n', row) + 1) {
      if (!std::string_view(table).substr(row).starts_with(text(++count, ".npy\t"))) return 0;
    }
    return count;
  }

  /// Version 0.1 did not mark its clips, so only its manifest identifies them.
  bool is_stitched(Index number, Index listed_count) const {
    const Path path = get_clip_path(number);
    return std::filesystem::is_regular_file(path) &&
           is_array_of_kind(path, ArrayKind::stitched_sentence,
                            number <= listed_count ? Dimensions(3, kAnySize) : Dimensions{});
  }
};

}  // namespace kinegraph::api::detail
