#pragma once

// Keyframes and embeddings of videos.

#include "kinegraph/api/task_options.hpp"
#include "kinegraph/data/keyframes.hpp"

namespace kinegraph::api {

struct VideoInfo {
  Index frame_count = 0, width = 0, height = 0;
};

/// Decodes the whole video.
VideoInfo inspect_video(const Path& path, const TaskOptions& options);

struct KeyframeResult {
  Index frame_count = 0;
  std::vector<Index> keyframes{};
  Picture contact_sheet{};  ///< the keyframes side by side, if that was requested
};

/// `path` is a video or a keypoint file. A contact sheet needs a video.
KeyframeResult find_keyframes(const Path& path, const KeyframeOptions& keyframe_options,
                              bool with_contact_sheet, const TaskOptions& options);

/// Writes the features that the vision transformer in `options` gives each window of frames, as .npy.
void write_video_embeddings(const Path& video, Index window, Index stride, const Path& output,
                            const TaskOptions& options);

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/video-inl.hpp"
#endif
