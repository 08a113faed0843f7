#pragma once

// NumPy's .npz format: a ZIP archive of .npy files.

#include <zip.h>

#include <map>

#include "kinegraph/io/npy.hpp"
#include "kinegraph/keypoints/formats/column_names.hpp"
#include "kinegraph/keypoints/formats/scored_array.hpp"

namespace kinegraph::formats {

/// Returns the archive's numeric arrays by name. Other members, such as strings, are skipped.
inline std::map<std::string, Tensor<float>> parse_npz(std::string_view bytes) {
  constexpr Index kMaxMembers = 256, kChunkBytes = 1 << 20;
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> zip(zip_open_from_source(source, ZIP_RDONLY, nullptr),
                                                     zip_discard);
  if (!zip) zip_source_free(source);
  require(zip != nullptr, "truncated or invalid .npz archive");
  const Index member_count = zip_get_num_entries(zip.get(), 0);
  require_in_range("the number of arrays", member_count, 1, kMaxMembers);

  std::map<std::string, Tensor<float>> arrays;
  const std::int64_t max_bytes = 4 * std::int64_t{FrameLimit::get_max_value_count()};
  std::int64_t remaining_bytes = max_bytes;
  for (Index i = 0; i < member_count; ++i) {
    zip_stat_t entry;
    require(zip_stat_index(zip.get(), i, 0, &entry) == 0, "{}", zip_strerror(zip.get()));
    require(std::cmp_less_equal(entry.size, remaining_bytes),
            "the archive decompresses to more than {} bytes", max_bytes);
    remaining_bytes -= static_cast<std::int64_t>(entry.size);
    with_error_context(entry.name, [&] {
      const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(zip.get(), i, 0),
                                                                   zip_fclose);
      if (!file) fail("{}", zip_strerror(zip.get()));
      std::string member;
      // Read in chunks, as the declared size is untrusted, and past the end, where libzip checks the CRC.
      for (std::int64_t bytes_read = 1; bytes_read > 0 && member.size() <= entry.size;) {
        const std::size_t size = member.size(),
                          chunk_size = std::min<std::size_t>(kChunkBytes, entry.size - size + 1);
        member.resize(size + chunk_size);
        bytes_read = zip_fread(file.get(), member.data() + size, chunk_size);
        if (bytes_read < 0) fail("corrupt archive member: {}", zip_file_strerror(file.get()));
        member.resize(size + bytes_read);
      }
      require(member.size() == entry.size, "corrupt archive member: read {} bytes, expected {}",
              member.size(), entry.size);
      if (is_numeric_npy(member)) arrays[Path(entry.name).stem().string()] = parse_npy(member);
    });
  }
  return arrays;
}

namespace detail {

/// Concatenates arrays with equal frame counts into [frames, values].
inline Tensor<float> concatenate_frame_values(const std::vector<const Tensor<float>*>& parts) {
  const std::size_t frames = parts[0]->shape()[0];
  std::size_t size = 0;
  for (const auto* part : parts) {
    require(part->shape()[0] == frames, "body and hand arrays differ in frame count: {} and {}", frames,
            part->shape()[0]);
    size += part->size();
  }
  auto result = Tensor<float>::from_shape({frames, size / frames});
  float* out = result.data();
  for (std::size_t t = 0; t < frames; ++t) {
    for (const auto* part : parts)
      out = std::copy_n(part->data() + t * (part->size() / frames), part->size() / frames, out);
  }
  return result;
}

}  // namespace detail

/// Reads the only multidimensional array, or the one named like "keypoints", or a body and two hand arrays.
inline SourcePoints parse_npz_clip(std::string_view bytes, const ClipFormat& format = {}) {
  auto arrays = parse_npz(bytes);
  std::vector<std::string> descriptions, multidimensional_keys, keypoint_keys;
  std::array<const Tensor<float>*, 3> parts{};
  const Tensor<float>*scores = nullptr, *times = nullptr;
  double fps = 0;
  for (const auto& [key, array] : arrays) {
    descriptions.push_back(key + " " + format_shape(get_dimensions(array)));
    const ParsedColumnName name(key);
    const auto is_named = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::contains(names, name.base_name);
    };
    if (array.size() == 1 && is_named({"fps", "framerate"})) fps = *array.data();
    if (array.dimension() == 1 &&
        (name.base_name.starts_with("timestamp") || is_named({"time", "times", "t"})))
      times = &array;
    if (array.dimension() < 2) continue;
    if (name.axis == ParsedColumnName::kConfidence || name.joint == "scores" || name.joint == "confidences") {
      scores = &array;
      continue;
    }
    multidimensional_keys.push_back(key);
    if (name.joint.empty() && name.part == Part::unnamed && name.side < 0)
      keypoint_keys.push_back(key);  // "keypoints", "landmarks"
    if (name.joint.empty() && name.part != Part::other && (name.part == Part::body || name.side >= 0))
      parts[name.side + 1] = &array;
  }
  SourcePoints result;
  if (keypoint_keys.empty() && parts[1] != nullptr && parts[2] != nullptr) {
    result = {detail::concatenate_frame_values({parts.begin() + (parts[0] != nullptr ? 0 : 1), parts.end()})};
    result.default_layout = parts[0] != nullptr ? "mediapipe75" : "hands42";
  } else {
    const auto& candidates = keypoint_keys.empty() ? multidimensional_keys : keypoint_keys;
    require(candidates.size() == 1,
            "the numeric arrays are: {}; expected a single [frames, joints, channels] array, or one named "
            "keypoints",
            join(descriptions));
    result = make_array_points(std::move(arrays.at(candidates[0])), scores, format);
  }
  result.fps = fps;
  const Index row_count = get_dimensions(result.values)[0];
  if (times == nullptr ||
      std::ssize(*times) != (result.frames.empty() ? row_count : result.frames.back() + 1))
    return result;
  // Seconds since 1970 have lost their fraction in an array of floats.
  constexpr float kMaxPreciseTime = 1e8F;
  for (Index row = 0; row < row_count && *times->data() < kMaxPreciseTime; ++row)
    result.times.push_back(times->data()[result.frames.empty() ? row : result.frames[row]]);
  return result;
}

}  // namespace kinegraph::formats
