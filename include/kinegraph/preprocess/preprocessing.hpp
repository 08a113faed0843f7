#pragma once

#include <string>

#include "kinegraph/data/sample.hpp"
#include "kinegraph/graph/skeleton.hpp"
#include "kinegraph/preprocess/rgb_input.hpp"

namespace kinegraph {

/// The duration of a typical gloss, in the frames that a sentence model receives.
inline constexpr double kFramesPerGloss = 14;

/// The settings of pipeline.hpp. A model file stores them, so that prediction repeats what training did.
struct Preprocessing {
  bool normalise = true;
  bool track_hands = true;         ///< for two hands without a body: see hand_tracking.hpp
  bool hide_resting = false;       ///< see resting_hands.hpp
  bool trim = false;               ///< remove the idle frames before and after a single sign
  bool either_hand = false;        ///< a mirror image has the same label: see `make_test_time_views`
  Index frames = 24;               ///< resample every clip to this many frames; 0 uses `rate`
  double rate = 1;                 ///< output frames per input frame; 0 lets training choose it from the data
  std::string features = "rich";   ///< or "xy": see features.hpp
  std::string keyframes = "none";  ///< or "skeleton" or "video": see data/keyframes.hpp
  RgbInput rgb{};
  /// The frame rate of the input frames that `rate` counts; 0 lets training choose it, and otherwise
  /// means 30.
  double fps = 0;
  bool use_file_rate = true;  ///< take the frame rate and the timestamps that a file or a stream states
  bool trim_empty = true;     ///< remove the frames before the first detection and after the last

  void visit(this auto& self, auto&& f) {
    f("normalise", self.normalise);
    f("track_hands", self.track_hands);
    f("hide_resting", self.hide_resting);
    f("trim", self.trim);
    f("either_hand", self.either_hand);
    f("frames", self.frames);
    f("rate", self.rate);
    f("features", self.features);
    f("keyframes", self.keyframes);
    f("rgb", self.rgb);
    f("fps", self.fps);
    f("use_file_rate", self.use_file_rate);
    f("trim_empty", self.trim_empty);
  }

  void set_frozen_defaults() {
    *this = {.normalise = true,
             .track_hands = true,
             .hide_resting = false,
             .trim = false,
             .either_hand = false,
             .frames = 24,
             .rate = 1,
             .features = "rich",
             .keyframes = "none",
             .fps = 0,
             .use_file_rate = false,
             .trim_empty = false};
    rgb.set_frozen_defaults();
  }

  void check() const;
  double get_fps() const { return fps > 0 ? fps : kDefaultFps; }
  bool needs_video() const { return rgb.values() > 0 || keyframes == "video"; }
  /// The features of each joint.
  Index get_channel_count(const Skeleton& skeleton) const {
    return (features == "xy" ? 1 : 5) * skeleton.dimensions;
  }
  /// For a clip at `input_fps`, where 0 is the model's own rate.
  Index get_output_frame_count(Index input_frame_count, double input_fps = 0) const;
};

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/preprocess/preprocessing-inl.hpp"
#endif
