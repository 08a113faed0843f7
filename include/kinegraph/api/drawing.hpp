#pragma once

// Pictures of files, as SVG text.

#include "kinegraph/api/task_options.hpp"

namespace kinegraph::api {

/// An animation, at the clip's frame rate.
std::string draw_clip(const Path& clip, const TaskOptions& options = {});
std::string draw_synthetic_sign(Index sign);
std::string draw_attention(const Path& model, const Path& clip, const TaskOptions& options = {});
std::string draw_alignment(const Path& model, const Path& clip, const TaskOptions& options = {});
std::string draw_training_curves(const Path& model);
std::string draw_confusion(const Path& model, const Path& data, const TaskOptions& options = {});

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/drawing-inl.hpp"
#endif
