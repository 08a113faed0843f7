#pragma once

// Per-frame files with the frame number in their names: "10.npy", "video_000000000012_keypoints.json".

#include <charconv>
#include <map>
#include <optional>

#include "kinegraph/io/text.hpp"

namespace kinegraph::formats {

/// Parses the last run of digits in `name`.
inline std::optional<Index> parse_frame_number(std::string_view name) {
  constexpr const char* kDigits = "0123456789";
  name = name.substr(0, name.find_last_of(kDigits) + 1);
  name = name.substr(name.find_last_not_of(kDigits) + 1);
  Index number = 0;
  const bool parsed = std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc{};
  return parsed ? std::optional(number) : std::nullopt;
}

inline std::string get_extension(const Path& path) { return to_lower_case(path.extension().string()); }

/// Returns the sorted entries of `directory`, except hidden files and __MACOSX.
inline std::vector<Path> list_visible_files(const Path& directory) {
  std::vector<Path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with('.') && name != "__MACOSX") paths.push_back(entry.path());
  }
  std::ranges::sort(paths, {}, [](const Path& path) -> const auto& { return path.native(); });
  return paths;
}

/// Maps frame numbers to the `paths` that have `extension`. An unnumbered file is frame 0 if it is the only
/// match, and is ignored otherwise.
inline std::map<Index, Path> index_frame_files(const std::vector<Path>& paths, const std::string& extension) {
  std::map<Index, Path> frames;
  std::vector<Path> unnumbered;
  for (const Path& path : paths) {
    if (get_extension(path) != extension) continue;
    const auto number = parse_frame_number(path.stem().string());
    if (!number) {
      unnumbered.push_back(path);
    } else if (const auto [entry, inserted] = frames.emplace(*number, path); !inserted) {
      fail("{:?} and {:?} are both frame {}, expected one clip per directory",
           entry->second.filename().string(), path.filename().string(), *number);
    }
  }
  if (frames.empty() && unnumbered.size() == 1) frames[0] = unnumbered[0];
  return frames;
}

}  // namespace kinegraph::formats
