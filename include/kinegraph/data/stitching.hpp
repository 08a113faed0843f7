#pragma once

// Sentences made by concatenating single signs. They have no grammar and no coarticulation, so a score on
// them is synthetic.

#include <numeric>
#include <vector>

#include "kinegraph/data/dataset.hpp"
#include "kinegraph/preprocess/pipeline.hpp"

namespace kinegraph {

struct StitchedSentence {
  Sample clip;
  std::vector<Index> signs;   ///< the indices of its signs
  std::vector<Range> frames;  ///< the frame range of each
};

/// Samples sentences from a set of single signs.
class Stitcher {
 public:
  static constexpr Index kMaxSigns = 6;

  /// `signs` must be preprocessed, so that they share an origin and a scale and have no missing points.
  explicit Stitcher(std::vector<StoredSample> signs) : signs_(std::move(signs)) {
    for (const StoredSample& sign : signs_) {
      const Sample sample = sign.load();
      active_ranges_.push_back(
          find_signing_frames(sample.joints.empty() ? group_as_points(sample.rgb) : sample.joints));
    }
  }

  /// A sentence of one to `kMaxSigns` signs, including `sign`.
  StitchedSentence sample_sentence(Index sign, Random random) const {
    constexpr Index kMinTransitionFrames = 3, kMaxTransitionFrames = 8;
    StitchedSentence sentence{{}, {sign}, {}};
    for (Index remaining = random.uniform_index(kMaxSigns); remaining > 0; --remaining) {
      sentence.signs.push_back(random.uniform_index(std::ssize(signs_)));
    }
    random.shuffle(sentence.signs);

    // Single signs are filmed from rest to rest, and in a sentence the hands stay up. Each end of a sign
    // keeps its idle frames with probability 0.25, so that pauses are learned too.
    std::vector<Range> source_ranges;
    Index frames = 0;
    for (const Index i : sentence.signs) {
      Range range = active_ranges_[i];
      if (random.bernoulli(0.25)) range.begin = 0;
      if (random.bernoulli(0.25)) range.end = signs_[i].frames();
      if (!source_ranges.empty())
        frames +=
            kMinTransitionFrames + random.uniform_index(kMaxTransitionFrames - kMinTransitionFrames + 1);
      source_ranges.push_back(range);
      sentence.frames.push_back({frames, frames + range.size()});
      frames += range.size();
    }

    for (std::size_t k = 0; k < source_ranges.size(); ++k) {
      const Index start = sentence.frames[k].begin;
      const Sample part = slice_frames(signs_[sentence.signs[k]].load(), source_ranges[k]);
      if (k == 0)
        sentence.clip = transform_views(
            part, [&]<class View>(const View& view) { return View(frames, view.width()); }, part.fps);
      const Index previous = k > 0 ? sentence.frames[k - 1].end - 1 : start;
      insert_sign(sentence.clip.joints, part.joints, start, previous);
      insert_sign(sentence.clip.rgb, part.rgb, start, previous);
    }
    return sentence;
  }

 private:
  /// A clip that ends far from where it began was not filmed from rest to rest. Its largest movement may be
  /// the hand's rising or dropping, and the sign itself would be trimmed as idle.
  static Range find_signing_frames(const JointArray& joints) {
    const auto distances = compute_frame_distances(joints, 0);
    const bool ends_at_rest = distances.back() < *std::ranges::max_element(distances) / 2;
    return ends_at_rest ? find_active_frames(joints) : Range{0, get_frame_count(joints)};
  }

  /// Copies one view of a sign to frame `to`, and interpolates with smoothstep the frames between `from` and
  /// `to`.
  template <class T>
  static void insert_sign(FrameArray<T>& clip, const FrameArray<T>& sign, Index to, Index from) {
    std::ranges::copy(sign, clip.get_frame(to).begin());
    for (Index t = from + 1; t < to; ++t) {
      const float time = static_cast<float>(t - from) / static_cast<float>(to - from);
      const float weight = time * time * (3 - 2 * time);
      for (Index j = 0; j < clip.width(); ++j)
        clip(t, j) = clip(from, j) + (clip(to, j) - clip(from, j)) * weight;
    }
  }

  std::vector<StoredSample> signs_;
  std::vector<Range> active_ranges_;
};

/// Calls `consume(example, gloss_ranges)` for `count` sentences. Sentence i contains sign i % signs.size().
void for_each_stitched(const Dataset& signs, Index count, Random random, const auto& consume) {
  require(!signs.sentences && signs.size() > 0,
          "sentences are stitched from single signs, with a label each");
  std::vector<StoredSample> clips;
  for (const Example& example : signs.examples) {
    Sample sample = example.clip.load();
    if (!sample.joints.empty())
      sample.joints =
          preprocess_clip(std::move(sample.joints), signs.skeleton, {.trim_empty = sample.rgb.empty()})
              .joints;
    clips.emplace_back(std::move(sample));
  }
  const Stitcher stitcher(std::move(clips));
  for (Index i = 0; i < count; ++i) {
    StitchedSentence sentence = stitcher.sample_sentence(i % signs.size(), random.fork(i));
    Example example{std::move(sentence.clip), {}, std::format("stitched sentence {}", i + 1)};
    for (const Index sign : sentence.signs)
      example.words.push_back(convert_to_gloss(signs.examples[sign].words.front()));
    consume(std::move(example), sentence.frames);
  }
}

inline Dataset stitch_sentences(const Dataset& signs, Index count, Random random) {
  Dataset data{signs.skeleton, {}, true, signs.units};
  for_each_stitched(signs, count, random,
                    [&](Example example, auto&) { data.examples.push_back(std::move(example)); });
  return data;
}

}  // namespace kinegraph
