#pragma once

#include <bit>
#include <optional>

#include "kinegraph/data/non_signs.hpp"
#include "kinegraph/data/stitching.hpp"
#include "kinegraph/loss/cross_entropy.hpp"
#include "kinegraph/loss/ctc.hpp"
#include "kinegraph/train/settings.hpp"
#include "kinegraph/train/trainer.hpp"

namespace kinegraph {

/// A data set as a `Task`: augmented batches of clips, with cross-entropy for single signs or CTC for
/// sentences. To learn sentences from single signs, it stitches new ones for every batch.
class SignTask {
 public:
  SignTask(const Dataset& data, const std::vector<std::string>& vocabulary, bool sentences, Settings settings,
           int threads)
      : skeleton_(data.skeleton),
        settings_(std::move(settings)),
        sentences_(sentences),
        clips_(data.examples.size()),
        targets_(data.targets(vocabulary)) {
    parallel_for(threads, size(), kWorkPerClip, [&](Index i) {
      const Example& example = data.examples[i];
      with_error_context(example.source, [&] {
        require(data.sentences || example.words.size() == 1, "the example has {} labels, expected one",
                example.words.size());
        clips_[i] = preprocess_clip(example.clip.load(), skeleton_, settings_.preprocessing);
      });
      for (Index& word : targets_[i]) word += sentences ? 1 : 0;  // after the blank
    });
    if (sentences && !data.sentences) stitcher_.emplace(clips_);
  }

  Index size() const { return std::ssize(clips_); }
  /// The frames that the network will see; 0 where that is not known in advance.
  Index length(Index i) const {
    return stitcher_
               ? 0
               : settings_.preprocessing.get_output_frame_count(clips_[i].frames(), clips_[i].get_fps());
  }
  /// The non-signs in each batch.
  Index get_generated_count() const { return sentences_ ? 0 : settings_.training.non_signs; }
  /// Each example's classes.
  const std::vector<Labelling>& targets() const { return targets_; }

  Batch<float> batch(std::span<const Index> examples, Range non_signs, Random random,
                     Context& context) const {
    const Index example_count = std::ssize(examples);
    std::vector<Labelling> targets(example_count);
    std::vector<Sample> samples(example_count + non_signs.size());
    parallel_for(context.threads, std::ssize(samples), kWorkPerClip, [&](Index i) {
      // Non-signs take their random keys from the top of the range, where no example's index is.
      samples[i] = i < example_count ? sample_example(examples[i], random.fork(examples[i]), targets[i])
                                     : sample_non_sign(random.fork(
                                           -static_cast<std::uint64_t>(non_signs.begin + i - example_count)));
    });
    auto input = collate_batch(samples, skeleton_, settings_.preprocessing, context);
    return {std::move(input), [this, targets, &context](const Activation<float>& logits) -> Loss<float> {
              if (sentences_) return ctc(logits, targets, context);
              std::vector<std::optional<Index>> labels(logits.clips.count());  // a non-sign has no label
              for (std::size_t i = 0; i < targets.size(); ++i) labels[i] = targets[i].front();
              return cross_entropy(logits, labels, context, settings_.training.label_smoothing);
            }};
  }

  /// Changes if any clip or label does, so that a run is not resumed on other data.
  std::uint64_t fingerprint() const {
    Random hash(0);
    for (Index i = 0; i < size(); ++i) {
      for (const Index word : targets_[i]) hash = hash.fork(word);
      std::uint64_t sum = 0;
      // Checkpoints store this hash, so it must not change: an absent joint view counts as one zero point.
      const Sample sample = clips_[i].load();
      const JointArray joints = sample.joints.empty() ? JointArray(clips_[i].frames(), 1) : sample.joints,
                       rgb = group_as_points(sample.rgb);
      for (Index t = 0; t < clips_[i].frames(); ++t) {
        for (const auto& points : {joints.get_frame(t), rgb.get_frame(t)}) {
          for (const Point point : points)
            sum = sum * 0x100000001b3 + std::bit_cast<std::uint32_t>(point.x + 2 * point.y + 3 * point.z);
        }
      }
      hash = hash.fork(sum);
    }
    return hash.next_bits();
  }

 private:
  Sample augment_sample(const Sample& clip, Random random) const {
    return augment(clip, skeleton_, settings_.preprocessing, settings_.augmentation, random);
  }

  Sample sample_non_sign(Random random) const {
    const Index sign = random.uniform_index(size());
    Index other = random.uniform_index(size());
    for (Index attempt = 0; attempt < size() && targets_[other] == targets_[sign]; ++attempt)
      other = (other + 1) % size();
    return augment_sample(make_non_sign(clips_[sign].load(), clips_[other].load(), skeleton_, random.fork(0)),
                          random);
  }

  Sample sample_example(Index example, Random random, Labelling& target) const {
    if (!stitcher_) {
      target = targets_[example];
      return augment_sample(clips_[example].load(), random);
    }
    StitchedSentence sentence = stitcher_->sample_sentence(example, random.fork(0));
    target.clear();
    for (const Index sign : sentence.signs) target.push_back(targets_[sign].front());
    // Without a torso the origin depends on the whole sentence, as it will in prediction.
    if (settings_.preprocessing.normalise && skeleton_.torso.empty() && !sentence.clip.joints.empty())
      normalise(sentence.clip.joints, skeleton_);
    return augment_sample(sentence.clip, random);
  }

  Skeleton skeleton_;
  Settings settings_;
  bool sentences_;
  std::vector<StoredSample> clips_;
  std::vector<Labelling> targets_;
  std::optional<Stitcher> stitcher_;
};

}  // namespace kinegraph
