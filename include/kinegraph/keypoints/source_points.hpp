#pragma once

// The output of every parser: a file's values, and what the file states about them. Nothing is inferred yet.

#include <optional>
#include <string>
#include <vector>

#include "kinegraph/core/tensor.hpp"
#include "kinegraph/keypoints/clip_format.hpp"
#include "kinegraph/keypoints/layout.hpp"

namespace kinegraph {

/// One clip. A row is one detection of one person in one frame.
struct SourcePoints {
  /// [rows, points, channels], or [rows, values] if the points are unnamed. An absent value is NaN.
  Tensor<float> values;
  std::vector<Index> frames{};  ///< each row's frame number, in any order; empty if row t is frame t
  Range frame_range{};          ///< with frames that have no row; empty if it is the range of `frames`
  std::vector<Index> people{};  ///< each row's person, if the file identifies them
  std::vector<double> times{};  ///< each row's timestamp, in the file's own unit; or empty

  /// Set if the file names its points. With `ClipFormat::own`, its slots index that skeleton's joints.
  std::optional<Layout> layout{};
  /// Set if the points are unnamed, but the format has a usual layout for their number.
  std::string default_layout{};
  std::string channels{};  ///< "xy", "xyc", "xyz" or "xyzc", if the file names them
  /// The format defines a confidence of 0 as a missing point, even where a whole part has it in every frame.
  bool has_strict_confidence = false;
  FrameSize frame_size{};
  double fps = 0;  ///< 0 if the file states none
};

}  // namespace kinegraph
