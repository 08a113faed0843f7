#pragma once

#include <cmath>

#include "kinegraph/data/sample.hpp"
#include "kinegraph/preprocess/preprocessing.hpp"

namespace kinegraph {

KINEGRAPH_LINKAGE void Preprocessing::check() const {
  require_in_range("frames", frames, 0, kMaxFrames);
  require_in_range("rate", rate, 0, 4);
  if (fps != 0) require_in_range("fps", fps, 1, 1000);
  require_one_of("features", features, {"xy", "rich"});
  require_one_of("keyframes", keyframes, {"none", "skeleton", "video"});
  require_in_range("image", rgb.image, 0, 256);
  require_in_range("features", rgb.features, 0, 2048);
}

KINEGRAPH_LINKAGE Index Preprocessing::get_output_frame_count(Index input_frame_count,
                                                              double input_fps) const {
  if (frames > 0) return frames;
  const double rate_ratio = input_fps > 0 ? get_fps() / input_fps : 1;
  const double frame_count = (rate > 0 ? rate : 1) * rate_ratio * static_cast<double>(input_frame_count);
  require(frame_count <= 4 * kMaxFrames,
          "{} frames at {:g} a second give the network {:.0f}, expected at most {}", input_frame_count,
          input_fps, frame_count, 4 * kMaxFrames);
  return std::max<Index>(std::lround(frame_count), 1);
}

}  // namespace kinegraph
