#pragma once

#include <charconv>
#include <optional>

#include "kinegraph/io/npy.hpp"
#include "kinegraph/platform/access_time.hpp"
#include "kinegraph/platform/process.hpp"

namespace kinegraph {

/// Returns KINEGRAPH_CACHE_BYTES, or 4 GB: about two days of video as ViT-Base's features.
inline std::int64_t get_default_cache_bytes() {
  const std::string value = platform::get_environment_variable("KINEGRAPH_CACHE_BYTES");
  if (value.empty()) return 4'000'000'000;
  double bytes = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), bytes);
  require(error == std::errc() && *end == 0 && bytes >= 0 && bytes <= 1e18,
          "KINEGRAPH_CACHE_BYTES is \"{}\", expected a number of bytes such as 20e9", value);
  return static_cast<std::int64_t>(bytes);
}

/// A directory of tensors with a size limit, which evicts the least recently used. Processes can share it
/// without a lock: an entry appears atomically, and one that disappears is a cache miss.
class FeatureCache {
 public:
  FeatureCache(Path directory, std::int64_t max_bytes)
      : directory_(std::move(directory)), max_bytes_(max_bytes) {
    require(max_bytes >= 0, "the cache size limit is {} bytes, expected at least 0", max_bytes);
    // The features leak information about the videos, which may be private.
    if (std::filesystem::create_directories(directory_))
      std::filesystem::permissions(directory_, std::filesystem::perms::owner_all);
    evict_entries();
  }

  /// Returns `nullopt` if the entry is missing or corrupt.
  std::optional<Tensor<float>> read_entry(const std::string& key) const {
    try {
      Tensor<float> tensor = read_npy(get_path(key));
      platform::update_access_time(get_path(key));
      return tensor;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void write_entry(const std::string& key, const Tensor<float>& tensor) const {
    if (std::ssize(as_byte_view(as_span(tensor))) > max_bytes_)
      return;  // it would evict all, and then itself
    write_npy(get_path(key), tensor);
    platform::update_access_time(get_path(key));
    evict_entries();
  }

 private:
  /// The directory may hold the user's files too. Only names with this suffix are counted or deleted.
  static constexpr std::string_view kSuffix = ".kinegraph-cache.npy";

  Path get_path(const std::string& key) const { return directory_ / text(key, kSuffix); }

  /// Ignores errors: another process may delete any entry at any time.
  void evict_entries() const {
    struct Entry {
      std::chrono::nanoseconds access_time;
      std::int64_t bytes;
      Path path;
    };
    std::vector<Entry> entries;
    std::int64_t total_bytes = 0;
    std::error_code error;
    for (const auto& file : std::filesystem::directory_iterator(directory_, error)) {
      if (!file.path().string().ends_with(kSuffix) || file.is_symlink(error)) continue;
      const auto bytes = static_cast<std::int64_t>(file.file_size(error));
      if (error) continue;
      entries.push_back({platform::get_access_time(file), bytes, file});
      total_bytes += bytes;
    }
    std::ranges::sort(entries, {}, &Entry::access_time);
    for (const Entry& entry : entries) {
      if (total_bytes <= max_bytes_) break;
      std::filesystem::remove(entry.path, error);
      if (!error) total_bytes -= entry.bytes;
    }
  }

  Path directory_;
  std::int64_t max_bytes_;
};

}  // namespace kinegraph
