#pragma once

#include "kinegraph/api/dataset_validation.hpp"
#include "kinegraph/api/inspection.hpp"
#include "kinegraph/api/model_registry.hpp"
#include "kinegraph/api/video.hpp"
#include "kinegraph/infer/prediction_json.hpp"
#include "kinegraph/io/manifest_file.hpp"

namespace kinegraph::api {

KINEGRAPH_LINKAGE Json serialize_recording_info(const Recording& recording) {
  Json info{{"frames", recording.frames()}};
  if (recording.source.fps.value > 0) info["fps"] = recording.source.fps.value;
  if (recording.frame_size.known())
    info["frame_size"] = {std::lround(recording.frame_size.width), std::lround(recording.frame_size.height)};
  return info;
}

KINEGRAPH_LINKAGE Json inspect_file(const Path& path, const TaskOptions& options) {
  if (is_video_file(path)) {
    const VideoInfo video = inspect_video(path, options);
    return {{"frames", video.frame_count}, {"frame_size", {video.width, video.height}}};
  }
  if (is_dataset(path, options.columns, options.get_format())) return validate_dataset(path, options);
  if (!is_keypoint_file(path) && !formats::is_table_file(path) && !std::filesystem::is_directory(path))
    return serialize_model_info(load_network(path, get_target(options)));
  Recording recording = read_any_format(path, options.get_format());
  Json info = serialize_recording_info(recording);
  info.update(
      with_error_context(path, [&] { return summarize_clip(std::move(recording), options.get_format()); }));
  return info;
}

}  // namespace kinegraph::api
