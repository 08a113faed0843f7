#pragma once

// Statistics of clips and data sets, and the files that training would reject.

#include "kinegraph/api/task_options.hpp"
#include "kinegraph/io/json.hpp"
#include "kinegraph/keypoints/recording.hpp"

namespace kinegraph::api {

/// The clip's skeleton, units and source format, and the fractions of its points and hands that are missing.
Json summarize_clip(Recording recording, const ClipFormat& format);

/// Reads every clip of a manifest or a directory. The key "bad" lists each that cannot be read, or cannot be
/// converted to the skeleton and units of the majority.
Json validate_dataset(const Path& path, const TaskOptions& options = {});

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/dataset_validation-inl.hpp"
#endif
