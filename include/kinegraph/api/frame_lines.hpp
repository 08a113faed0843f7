#pragma once

// JSON Lines input to a stream: one frame per line.

#include <functional>

#include "kinegraph/infer/stream.hpp"

namespace kinegraph::api {

struct FrameLineCallbacks {
  std::function<void(const Sign&)> on_sign;
  /// The line is skipped. Lines count from 1.
  std::function<void(std::int64_t line_number, const Error&)> on_error;
};

/// Pushes each line of `input` to `stream` as soon as it is complete. A line that is invalid or too long is
/// reported and skipped, so that it loses no sign of the others.
void push_frame_lines(Stream& stream, std::istream& input, const FrameLineCallbacks& callbacks);

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/frame_lines-inl.hpp"
#endif
