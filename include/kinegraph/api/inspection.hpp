#pragma once

// Descriptions of any file that kinegraph reads.

#include "kinegraph/api/task_options.hpp"
#include "kinegraph/io/json.hpp"
#include "kinegraph/keypoints/recording.hpp"

namespace kinegraph::api {

/// The frame count, and the frame rate and frame size if the file states them.
Json serialize_recording_info(const Recording& recording);

/// Describes a model, a clip, a video or a data set, whichever `path` is.
Json inspect_file(const Path& path, const TaskOptions& options = {});

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/inspection-inl.hpp"
#endif
