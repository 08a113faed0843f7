#pragma once

#include "kinegraph/api/dataset_validation.hpp"
#include "kinegraph/api/video.hpp"
#include "kinegraph/io/dataset_reader.hpp"

namespace kinegraph::api {
namespace detail {

/// Of one clip, or summed over many.
struct ClipStatistics {
  std::int64_t frame_count = 0, point_count = 0, missing_point_count = 0;
  std::map<std::string, std::int64_t> frames_without_hand{};

  void add(const ClipStatistics& other) {
    frame_count += other.frame_count;
    point_count += other.point_count;
    missing_point_count += other.missing_point_count;
    for (const auto& [hand, count] : other.frames_without_hand) frames_without_hand[hand] += count;
  }

  Json serialize(const Skeleton& skeleton, const Units& units) const {
    const auto divide = [](std::int64_t a, std::int64_t b) {
      return static_cast<double>(a) / static_cast<double>(b);
    };
    Json json{{"skeleton", skeleton.name},
              {"units", units.empty() ? "other" : units},
              {"missing", divide(missing_point_count, point_count)}};
    for (const auto& [hand, count] : frames_without_hand)
      json["missing_hands"][hand] = divide(count, frame_count);
    return json;
  }
};

/// Fails unless the recording can be converted to that skeleton and those units.
inline ClipStatistics compute_clip_statistics(Recording recording, const ClipFormat& format,
                                              const Skeleton& skeleton, const Units& units) {
  ClipStatistics result{recording.frames()};
  if (is_built_in(skeleton) && is_built_in(recording.skeleton)) {
    std::int64_t left = result.frame_count - recording.count_frames_with_hand(0),
                 right = result.frame_count - recording.count_frames_with_hand(1);
    if (format.mirrored) std::swap(left, right);
    result.frames_without_hand = {{"left", left}, {"right", right}};
    if (skeleton == make_one_hand_skeleton()) result.frames_without_hand = {{"hand", std::min(left, right)}};
  }
  const JointArray joints = extract_joints(std::move(recording), skeleton, units, format);
  result.point_count = std::ssize(joints);
  result.missing_point_count = std::ranges::count_if(joints, is_missing);
  return result;
}

inline Json serialize_source_format(const SourceFormat& source) {
  const auto serialize = [](const auto& finding, Json value) {
    return Json{{"value", std::move(value)}, {"reason", finding.reason}};
  };
  const std::optional<Point> marker = source.missing.value;
  return {{"layout", serialize(source.arrangement, source.arrangement.value.layout)},
          {"channels", serialize(source.channels, source.channels.value)},
          {"units", serialize(source.units, source.units.value.empty() ? "other" : source.units.value)},
          {"axes", serialize(source.axes, source.axes.value)},
          {"missing", serialize(source.missing, marker ? std::format("({:g}, {:g})", marker->x, marker->y)
                                                       : "NaN or (0, 0)")},
          {"fps", serialize(source.fps, source.fps.value > 0 ? Json(source.fps.value) : Json())}};
}

/// For a data set of videos alone.
inline DatasetFormat inspect_videos(const Manifest& manifest, const TaskOptions& options,
                                    std::vector<ClipStatistics>& statistics) {
  DatasetFormat result;
  for (const auto& entry : manifest.entries) {
    try {
      statistics[result.errors.size()] = {inspect_video(entry.path, options).frame_count};
      result.errors.emplace_back();
    } catch (const Error& error) {
      result.errors.push_back(entry.source + ": " + error.what());
    }
  }
  return result;
}

}  // namespace detail

KINEGRAPH_LINKAGE Json summarize_clip(Recording recording, const ClipFormat& format) {
  const Skeleton skeleton = recording.skeleton;
  const SourceFormat source = recording.source;
  const Units units = get_natural_units(source.units.value, format);
  Json json = detail::compute_clip_statistics(std::move(recording), format, skeleton, units)
                  .serialize(skeleton, units);
  json["format"] = detail::serialize_source_format(source);
  return json;
}

KINEGRAPH_LINKAGE Json validate_dataset(const Path& path, const TaskOptions& options) {
  ManifestColumns columns = options.columns;
  columns.are_labels_optional = true;
  const Manifest manifest = read_manifest(path, columns, options.get_format());
  std::vector<detail::ClipStatistics> statistics(manifest.entries.size());
  const auto add_statistics = [&](Index i, Recording recording, const ClipFormat& format,
                                  const Skeleton& skeleton, const Units& units) {
    statistics[i] = detail::compute_clip_statistics(std::move(recording), format, skeleton, units);
  };
  const DatasetFormat dataset =
      is_video_file(manifest.entries.front().path)
          ? detail::inspect_videos(manifest, options, statistics)
          : DatasetReader(manifest, options.get_format(), options.get_thread_count())
                .read(options.skeleton ? &*options.skeleton : nullptr, std::nullopt, add_statistics);

  detail::ClipStatistics total;
  std::map<std::string, Index> word_counts;
  std::vector<std::int64_t> lengths;
  Json invalid = Json::array();
  for (std::size_t i = 0; i < manifest.entries.size(); ++i) {
    const auto& entry = manifest.entries[i];
    if (!dataset.errors[i].empty()) {
      invalid.push_back({{"path", entry.path.string()}, {"reason", dataset.errors[i]}});
      continue;
    }
    for (const auto& word : entry.words) ++word_counts[word];
    lengths.push_back(statistics[i].frame_count);
    total.add(statistics[i]);
  }
  Json result{
      {"clips", lengths.size()}, {manifest.sentences ? "glosses" : "labels", word_counts}, {"bad", invalid}};
  if (lengths.empty()) return result;
  std::ranges::sort(lengths);
  result["frames"] = {
      {"least", lengths.front()}, {"median", lengths[lengths.size() / 2]}, {"most", lengths.back()}};
  if (total.point_count == 0) return result;
  result.update(total.serialize(dataset.skeleton, dataset.units));
  result["format"] = detail::serialize_source_format(dataset.source);
  return result;
}

}  // namespace kinegraph::api
