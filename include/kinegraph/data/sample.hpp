#pragma once

#include <cstdint>
#include <utility>

#include "kinegraph/data/frame_array.hpp"
#include "kinegraph/data/point.hpp"

namespace kinegraph {

/// The joints of a skeleton over time: [frames, joints] of points.
using JointArray = FrameArray<Point>;
/// [frames, values]: each frame's pixels, or its features from a frozen vision transformer.
using RgbArray = FrameArray<float>;

/// Over two hours at 30 frames a second.
inline constexpr std::int32_t kMaxFrames = 262'144;

/// The frame rate of training clips that state none.
inline constexpr double kDefaultFps = 30;

/// One clip as a model takes it. Either view may be empty; if both are present, they have the same frames.
struct Sample {
  JointArray joints;
  RgbArray rgb;
  double fps = 0;  ///< 0 if it is unknown, or if the frames are not evenly spaced

  Sample() = default;
  Sample(JointArray joint_view, RgbArray rgb_view = {}, double frame_rate = 0)
      : joints(std::move(joint_view)), rgb(std::move(rgb_view)), fps(frame_rate) {}
};

/// The name of a `Sample` in the inference interface.
using Clip = Sample;

inline Index get_joint_count(const JointArray& joints) { return joints.width(); }
inline Index get_frame_count(const Sample& sample) {
  return sample.joints.empty() ? get_frame_count(sample.rgb) : get_frame_count(sample.joints);
}

/// Applies an operation along time to each view that is present, which keeps the views synchronised.
Sample transform_views(const Sample& sample, const auto& operation, double fps = 0) {
  return {sample.joints.empty() ? JointArray() : operation(sample.joints),
          sample.rgb.empty() ? RgbArray() : operation(sample.rgb), fps};
}

}  // namespace kinegraph
