#pragma once

// Keypoint tables in files. Link kinegraph::formats to use this header.

#include <list>
#include <mutex>

#include "kinegraph/keypoints/formats/table_clips.hpp"

namespace kinegraph::formats {

inline bool is_parquet_file(const Path& path) { return get_extension(path) == ".parquet"; }

inline bool is_table_file(const Path& path) {
  const std::string extension = get_extension(path);
  return extension == ".csv" || extension == ".tsv" || extension == ".txt" || is_parquet_file(path);
}

/// Opens a Parquet file through `format.open_parquet`.
inline std::unique_ptr<TableRows> open_parquet_file(const Path& path, const ClipFormat& format) {
  require(format.open_parquet != nullptr,
          "Parquet needs Apache Arrow: link kinegraph::parquet, and set ClipFormat::open_parquet to the "
          "function of that name in io/parquet.hpp");
  return format.open_parquet(path);
}

/// Returns the clips of a text or Parquet file. As in the parsers, errors omit the path.
inline std::vector<TableClip> read_table_clips(const Path& path, const ClipFormat& format = {}) {
  return is_parquet_file(path) ? parse_table_clips(*open_parquet_file(path, format), format)
                               : parse_table_clips(read_text(path), format);
}

/// Keeps the clips of the most recently used tables, so that the rows of a manifest that select clips from
/// one file parse it once. It is thread-safe.
class TableClipCache {
 public:
  /// Returns the clip whose id is `id`. A file with one clip and no column `id_column` is that clip.
  std::shared_ptr<const SourcePoints> load_clip(const Path& path, const std::string& id_column,
                                                const std::string& id, const ClipFormat& format) {
    const auto file = find_file(path, format);
    const std::scoped_lock lock(file->mutex);
    if (file->clips.empty()) parse_file(*file, format);
    if (file->clips.size() == 1 && simplify_name(file->clips[0].id_column) != simplify_name(id_column))
      return {file, &file->clips[0].points};
    const auto [first, last] = file->clip_indices.equal_range(id);
    require(first != last && std::next(first) == last, "the table has {} clips with the {} {}, expected 1",
            std::distance(first, last), id_column, id);
    return {file, &file->clips[first->second].points};
  }

 private:
  static constexpr std::size_t kMaxFiles = 256;
  static constexpr std::int64_t kMaxBytes = std::int64_t{2} << 30;

  struct File {
    Path path;
    std::string layout;  // with `own`, the fields of a `ClipFormat` that parsing depends on
    std::optional<Skeleton> own;
    std::mutex mutex{};  // held while the file is parsed, so that other threads wait for the result
    std::vector<TableClip> clips{};
    std::multimap<std::string, std::size_t> clip_indices{};
    std::int64_t byte_count = 0;  // guarded by the cache's mutex
  };

  std::shared_ptr<File> find_file(const Path& path, const ClipFormat& format) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(files_, [&](const auto& file) {
      return file->path.native() == path.native() && file->layout == format.layout && file->own == format.own;
    });
    if (found != files_.end()) {
      files_.splice(files_.begin(), files_, found);
    } else {
      files_.push_front(std::make_shared<File>(path, format.layout, format.own));
    }
    return files_.front();
  }

  void parse_file(File& file, const ClipFormat& format) {
    file.clips = read_table_clips(file.path, format);
    std::int64_t byte_count = 0;
    for (std::size_t i = 0; i < file.clips.size(); ++i) {
      file.clip_indices.emplace(file.clips[i].name, i);
      byte_count += std::ssize(file.clips[i].points.values) * std::int64_t{sizeof(float)};
    }
    const std::scoped_lock lock(mutex_);
    file.byte_count = byte_count;
    std::int64_t total_bytes = 0;
    std::size_t file_count = 0;
    files_.remove_if([&](const auto& cached) {
      return (total_bytes += cached->byte_count) > kMaxBytes || ++file_count > kMaxFiles;
    });
  }

  std::mutex mutex_;
  std::list<std::shared_ptr<File>> files_;  // the most recently used first
};

}  // namespace kinegraph::formats
