#pragma once

// The time scale of a training run: its frame rate, the rate at which the network samples it, and the clips
// that are too short for their glosses at that rate.

#include <functional>

#include "kinegraph/data/dataset.hpp"
#include "kinegraph/loss/ctc.hpp"
#include "kinegraph/preprocess/pipeline.hpp"

namespace kinegraph::detail {

inline Index count_input_frames(const Example& example, const Preprocessing& preprocessing) {
  return find_input_frames(example.clip.load(), preprocessing).size();
}

/// Gives a frame rate to each clip that states none, and returns the model's: `model_fps`, or else the
/// median.
inline double resolve_frame_rates(Dataset& data, double model_fps) {
  std::vector<double> rates;
  for (Example& example : data.examples) {
    if (example.clip.get_fps() == 0) example.clip.set_fps(model_fps > 0 ? model_fps : kDefaultFps);
    rates.push_back(example.clip.get_fps());
  }
  std::ranges::sort(rates);
  return model_fps > 0 ? model_fps : std::clamp(rates[rates.size() / 2], 1.0, 1000.0);
}

/// The rate at which a typical gloss lasts `kFramesPerGloss` frames, independent of frame rate and signing
/// speed.
inline double choose_resampling_rate(const Dataset& data, const Preprocessing& preprocessing) {
  std::vector<float> lengths;
  for (const Example& example : data.examples) {
    if (example.words.empty()) continue;
    const double rate_ratio = preprocessing.fps > 0 ? preprocessing.fps / example.clip.get_fps() : 1;
    lengths.push_back(
        static_cast<float>(rate_ratio * static_cast<double>(count_input_frames(example, preprocessing))) /
        static_cast<float>(example.words.size()));
  }
  // The bounds are for 30 frames a second.
  const double scale = preprocessing.fps > 0 ? kDefaultFps / preprocessing.fps : 1;
  return std::min(std::clamp(kFramesPerGloss / compute_median(lengths), 0.1 * scale, 2 * scale), 4.0);
}

/// Returns the indices of the clips with too few output steps for any CTC alignment of their glosses.
inline std::vector<Index> find_short_clips(const Dataset& data, const Preprocessing& preprocessing,
                                           const std::function<Index(Index)>& get_step_count) {
  const auto targets = data.targets(data.vocabulary());
  std::vector<Index> indices;
  for (Index i = 0; i < data.size(); ++i) {
    const Example& example = data.examples[i];
    const Index frame_count = preprocessing.get_output_frame_count(count_input_frames(example, preprocessing),
                                                                   example.clip.get_fps());
    if (get_step_count(frame_count) < count_required_steps(targets[i])) indices.push_back(i);
  }
  return indices;
}

/// Slows a short clip down until its glosses fit, with a margin for augmentation. Fails if the clip is too
/// short to show them at all.
inline void slow_down_clip(Example& example, const Preprocessing& preprocessing,
                           const std::function<Index(Index)>& get_step_count) {
  const Index frame_count = count_input_frames(example, preprocessing),
              gloss_count = std::ssize(example.words);
  require(preprocessing.frames == 0,
          "{}: its {} glosses do not fit in the {} frames of the setting preprocessing.frames",
          example.source, gloss_count, preprocessing.frames);
  require(frame_count >= 2 * gloss_count,
          "{}: it has {} frames for {} glosses, expected at least 2 for each; correct or remove it",
          example.source, frame_count, gloss_count);
  // Twice as many steps as glosses leave room for a blank between any two.
  while (get_step_count(preprocessing.get_output_frame_count(frame_count, example.clip.get_fps())) <
         2 * gloss_count)
    example.clip.set_fps(0.9 * example.clip.get_fps());
}

}  // namespace kinegraph::detail
