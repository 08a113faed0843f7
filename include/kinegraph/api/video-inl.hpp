#pragma once

#include "kinegraph/api/video.hpp"
#include "kinegraph/data/video_keyframes.hpp"
#include "kinegraph/draw/contact_sheet.hpp"
#include "kinegraph/infer/window_embedder.hpp"
#include "kinegraph/io/array_output.hpp"
#include "kinegraph/io/formats.hpp"

namespace kinegraph::api {

KINEGRAPH_LINKAGE VideoInfo inspect_video(const Path& path, const TaskOptions& options) {
  return with_error_context(path, [&] {
    VideoInfo info;
    for (const auto video = open_frames(path, options); video->next(); ++info.frame_count) {
      if (info.frame_count > 0) continue;
      const Picture first = video->picture();
      info = {0, get_width(first), get_height(first)};
    }
    return info;
  });
}

KINEGRAPH_LINKAGE KeyframeResult find_keyframes(const Path& path, const KeyframeOptions& keyframe_options,
                                                bool with_contact_sheet, const TaskOptions& options) {
  if (is_keypoint_file(path) || std::filesystem::is_directory(path)) {
    require(!with_contact_sheet, "{}: found keypoints, and a contact sheet needs a video", path.string());
    const Recording recording = read_any_format(path, options.get_format());
    return with_error_context(path, [&] {
      return KeyframeResult{recording.frames(),
                            keyframes_of(make_sample(recording, recording.skeleton, "", options.get_format()),
                                         keyframe_options)};
    });
  }
  return with_error_context(path, [&] {
    KeyframeFinder finder;
    for (const auto video = open_frames(path, options); video->next();) finder.add(video->grey());
    KeyframeResult result{finder.frames(), finder.keyframes(keyframe_options)};
    if (with_contact_sheet)
      result.contact_sheet =
          make_contact_sheet(*open_frames(path, options), result.keyframes, result.frame_count);
    return result;
  });
}

KINEGRAPH_LINKAGE void write_video_embeddings(const Path& video, Index window, Index stride,
                                              const Path& output, const TaskOptions& options) {
  const PretrainedVit vit(options.vit_directory, {window, stride}, get_target(options));
  OutputGuard{{video}, options.force}.require_replaceable(
      output, "an array that embed wrote", [&](const Path& path) {
        return is_array_of_kind(path, ArrayKind::embeddings, {kAnySize, vit.width()});
      });
  WindowEmbedder embedder(vit, options.get_thread_count());
  write_array(output, ArrayKind::embeddings, with_error_context(video, [&] {
                for (const auto frames = open_frames(video, options); frames->next();)
                  embedder.add(frames->picture());
                return embedder.finish();
              }));
}

}  // namespace kinegraph::api
