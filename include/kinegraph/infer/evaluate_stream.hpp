#pragma once

#include "kinegraph/infer/evaluate.hpp"
#include "kinegraph/infer/stream.hpp"

namespace kinegraph {

struct StreamScore {
  /// Scores each clip against the signs whose midpoints lie in it. A single-sign clip is correct only if
  /// exactly that sign was emitted.
  Score score;
  std::vector<Index> delays;  ///< for each sign, the frames from its end until it was emitted; sorted
  Index frames = 0;
};

/// Streams the clips, concatenated if `joined`, or else each as a separate stream. `fps` is for clips that
/// state none.
inline StreamScore evaluate_stream(const Recognizer& recognizer, const Dataset& data, bool joined,
                                   double fps = 0) {
  StreamScore result;
  std::vector<Index> clip_ends;
  std::vector<Sentence> hypotheses(data.examples.size());
  if (fps == 0) fps = recognizer.description().preprocessing.get_fps();
  double time = 0;
  Stream stream(recognizer, fps);
  const auto record_signs = [&](const std::vector<Sign>& signs) {
    for (const Sign& sign : signs) {
      const Index midpoint = result.frames - stream.frames() + (sign.frames.begin + sign.frames.end) / 2;
      hypotheses[std::upper_bound(clip_ends.begin(), clip_ends.end() - 1, midpoint) - clip_ends.begin()]
          .push_back(sign.label);
      result.delays.push_back(stream.frames() - sign.frames.end);
    }
  };
  for (const Example& example : data.examples) {
    const Sample clip = example.clip.load();
    clip_ends.push_back(result.frames + get_frame_count(clip));
    for (Index t = 0; t < get_frame_count(clip); ++t) {
      ++result.frames;
      record_signs(stream.push_joints(slice_frames(clip, {t, t + 1}).joints, time));
      time += 1 / (clip.fps > 0 ? clip.fps : fps);
    }
    if (joined) continue;
    record_signs(stream.finish());
    stream = Stream(recognizer, fps);
  }
  record_signs(stream.finish());
  for (Index i = 0; i < data.size(); ++i) {
    result.score.add_sentence(data.examples[i].words, hypotheses[i]);
    result.score.first += hypotheses[i] == data.examples[i].words ? 1 : 0;
  }
  std::ranges::sort(result.delays);
  return result;
}

}  // namespace kinegraph
