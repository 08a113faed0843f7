#pragma once

// Tasks that write clips.

#include "kinegraph/api/task_options.hpp"
#include "kinegraph/io/json.hpp"

namespace kinegraph::api {

/// Writes any keypoint file as slr52, [frames, 52, 3]. Returns what `serialize_recording_info` does.
Json convert_clip(const Path& input, const Path& output, const TaskOptions& options = {});

struct StitchResult {
  Index sentence_count;
  Path manifest;
};

/// Writes synthetic sentences, stitched from single signs, and their manifest to a directory.
/// A `sentence_count` of 0 writes one for each clip.
StitchResult write_stitched_sentences(const Path& data, const Path& output_directory, Index sentence_count,
                                      Index seed, const TaskOptions& options = {});

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/conversion-inl.hpp"
#endif
