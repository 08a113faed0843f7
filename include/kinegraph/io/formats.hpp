#pragma once

// Every keypoint format that kinegraph reads. Link kinegraph::formats to use this header.

#include "kinegraph/io/clip_file.hpp"
#include "kinegraph/io/table_file.hpp"
#include "kinegraph/keypoints/formats/json_clip.hpp"
#include "kinegraph/keypoints/formats/npz.hpp"
#include "kinegraph/keypoints/formats/ntu_skeleton.hpp"
#include "kinegraph/keypoints/formats/pose_file.hpp"

namespace kinegraph {

inline bool is_keypoint_file(const Path& path) {
  static const std::set<std::string> extensions{".npy", ".npz", ".json",    ".pose",
                                                ".csv", ".tsv", ".parquet", ".skeleton"};
  return extensions.contains(formats::get_extension(path));
}

inline bool is_video_file(const Path& path) {
  static const std::set<std::string> extensions{".mp4", ".mov",  ".m4v", ".mkv", ".webm", ".avi",
                                                ".mpg", ".mpeg", ".ts",  ".mts", ".wmv",  ".flv",
                                                ".3gp", ".ogv",  ".gif", ".y4m", ".m2ts", ".vob"};
  return extensions.contains(formats::get_extension(path));
}

namespace formats {

/// Stacks per-frame files, each [values] or [points, channels]. Gaps in the numbering become missing frames.
inline Tensor<float> stack_frames(const std::map<Index, Path>& files) {
  const Index first = files.begin()->first, last = files.rbegin()->first;
  require(last - first < kMaxFrames, "frame numbers range from {} to {}, expected at most {} frames", first,
          last, kMaxFrames);
  Tensor<float> array;
  Dimensions frame_shape;
  for (const auto& entry : files) {
    with_error_context(entry.second.filename(), [&] {
      const auto frame = parse_npy(read_file(entry.second, 1 << 20));
      const Dimensions shape = get_dimensions(frame);
      if (frame_shape.empty()) {
        require(
            shape.size() == 1 || (shape.size() == 2 && shape[1] <= 4),
            "the shape is {}, expected one frame: in a directory of .npy files, each is a frame of one clip",
            format_shape(shape));
        require(std::int64_t{last - first + 1} * std::ssize(frame) <= kMaxNpyBytes / 4,
                "the directory's frames total more than {} bytes", kMaxNpyBytes);
        Dimensions clip_shape = frame_shape = shape;
        clip_shape.insert(clip_shape.begin(), last - first + 1);
        array = make_filled_tensor<float>(clip_shape, kNaN);
      }
      if (shape != frame_shape)
        fail("the shape is {}, expected {} as in the first frame", format_shape(shape),
             format_shape(frame_shape));
      std::copy_n(frame.data(), frame.size(), array.data() + (entry.first - first) * frame.size());
    });
  }
  return array;
}

inline Recording read_frame_directory(const Path& directory, const ClipFormat& format) {
  const auto paths = list_visible_files(directory);
  const auto json = index_frame_files(paths, ".json"), npy = index_frame_files(paths, ".npy");
  require(json.size() + npy.size() > 0, "no numbered .json or .npy files, expected one per frame");
  if (npy.size() >= json.size()) return from_array(stack_frames(npy), format);
  JsonClipParser parser(format);
  for (const auto& entry : json)
    with_error_context(entry.second.filename(), [&] { parser.add(read_text(entry.second), entry.first); });
  return decode_points(parser.finish(), format);
}

}  // namespace formats

/// Detects the format of `bytes`, and returns its file extension.
inline std::string detect_extension(std::string_view bytes) {
  if (bytes.starts_with(detail::kNpyMagic)) return ".npy";
  if (bytes.starts_with("PK\3\4")) return ".npz";
  if (bytes.starts_with("PAR1")) return ".parquet";
  for (const float version : {0.0F, 0.1F, 0.2F}) {
    if (bytes.starts_with(as_byte_view({&version, 1}))) return ".pose";
  }
  const std::size_t first = bytes.find_first_not_of(
      std::string_view(" \t\r\n\xef\xbb\xbf\xff\xfe\0", 10));  // skips whitespace and byte-order marks
  if (first != bytes.npos && (bytes[first] == '[' || bytes[first] == '{')) return ".json";
  // NTU's first two lines are counts, and a table's hold separators.
  const auto is_count = [](std::string_view line) {
    return !line.empty() && line.find_first_not_of("0123456789") == line.npos;
  };
  const bool starts_with_count = is_count(trim_whitespace(pop_line(bytes)));
  return starts_with_count && is_count(trim_whitespace(pop_line(bytes))) ? ".skeleton" : ".csv";
}

/// Parses `bytes` in the format given by `extension`. An unknown extension is parsed as a table.
inline Recording parse_any_format(std::string bytes, const std::string& extension,
                                  const ClipFormat& format = {}) {
  if (extension == ".npy") return from_array(parse_npy(bytes), format);
  if (extension == ".npz") return decode_points(formats::parse_npz_clip(bytes, format), format);
  if (extension == ".pose") return decode_points(formats::parse_pose(bytes, format), format);
  require(extension != ".parquet", "Parquet is read only from files; send the clip in another format");
  std::string source = decode_text(std::move(bytes));
  if (extension == ".json") return decode_points(formats::parse_json_clip(std::move(source), format), format);
  if (extension == ".skeleton") return decode_points(formats::parse_ntu_skeleton(source), format);
  return decode_points(formats::take_single_clip(formats::parse_table_clips(source, format)), format);
}

/// Reads a file in the format given by its extension, or a directory with one file per frame.
inline Recording read_any_format(const Path& path, const ClipFormat& format = {}) {
  const std::string extension = formats::get_extension(path);
  if (!std::filesystem::is_directory(path) && (extension == ".npy" || extension.empty()))
    return read_npy_clip(path, format);
  return with_error_context(path, [&] {
    if (std::filesystem::is_directory(path)) return formats::read_frame_directory(path, format);
    require(!is_video_file(path),
            "the file is a video, expected keypoints; extract them with examples/video_to_clips.py");
    if (extension == ".parquet")
      return decode_points(formats::take_single_clip(formats::read_table_clips(path, format)), format);
    require(is_keypoint_file(path) || extension == ".txt",
            "the file extension is {}, expected .npy, .npz, .json, .pose, .skeleton, .parquet, .csv or .tsv",
            extension);
    const bool is_binary = extension == ".npz" || extension == ".pose";
    return parse_any_format(read_file(path, is_binary ? kMaxNpyBytes : kMaxTextBytes), extension, format);
  });
}

}  // namespace kinegraph
