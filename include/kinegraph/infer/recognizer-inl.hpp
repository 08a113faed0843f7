#pragma once

#include "kinegraph/infer/decoding.hpp"
#include "kinegraph/infer/input_check.hpp"
#include "kinegraph/infer/network.hpp"
#include "kinegraph/infer/recognizer.hpp"
#include "kinegraph/io/clip_file.hpp"

namespace kinegraph {

KINEGRAPH_LINKAGE Recognizer::Recognizer(Network network, RecognizerOptions options)
    : network_(std::move(network)), options_(std::move(options)) {
  const Description& model = description();
  require(options_.top > 0, "top is {}, expected at least 1", options_.top);
  const Index channel_count = model.preprocessing.get_channel_count(model.skeleton);
  require(model.channels == channel_count,
          "the model takes {} channels per joint, and its preprocessing produces {}; only the bare network "
          "can be run",
          model.channels, channel_count);
  options_.format = model.complete_format(options_.format);
  options_.format.check();
  if (model.gloss_model.order > 0 && options_.gloss_weight > 0)
    gloss_model_ = std::make_shared<const NgramModel>(model.gloss_model, std::ssize(model.vocabulary) + 1);
}

KINEGRAPH_LINKAGE Recognizer Recognizer::with_format(const ClipFormat& format) const {
  format.check();
  Recognizer copy = *this;
  copy.options_.format = description().complete_format(format);
  return copy;
}

KINEGRAPH_LINKAGE Clip Recognizer::read(const Path& path) const {
  return read_clip(path, description().skeleton, description().units, options_.format,
                   options_.reader != nullptr ? options_.reader : read_npy_clip);
}

KINEGRAPH_LINKAGE Clip Recognizer::read_keypoints(const ArrayView& keypoints) const {
  const Description& model = description();
  model.require_keypoints_only();
  return make_sample(from_array(keypoints, options_.format), model.skeleton, model.units, options_.format);
}

KINEGRAPH_LINKAGE Prediction Recognizer::predict(const Path& path) const {
  description().require_keypoints_only();
  const Clip clip = read(path);
  return with_error_context(path, [&] { return predict_all({&clip, 1}).front(); });
}

KINEGRAPH_LINKAGE Prediction Recognizer::predict_keypoints(const ArrayView& keypoints) const {
  const Clip clip = read_keypoints(keypoints);
  return predict_all({&clip, 1}).front();
}

KINEGRAPH_LINKAGE std::vector<Prediction> Recognizer::predict_all(std::span<const Clip> clips,
                                                                  std::optional<int> threads) const {
  const BeamOptions beam{options_.beam, gloss_model_.get(), options_.gloss_weight};
  const Description& model = description();
  std::vector<Prediction> predictions;
  for_each_output(clips, threads.value_or(options_.threads),
                  [&](const Clip& clip, Matrix<const float> logits) {
                    Prediction& prediction = predictions.emplace_back(
                        network_.is_for_sentences()
                            ? GlossProbabilities(logits, find_input_frames(clip, model.preprocessing))
                                  .transcribe(model.vocabulary, beam, options_.top)
                            : decode_top_k(logits, model, options_.top));
                    prediction.mismatch = find_input_mismatch(clip.joints, model);
                    prediction.no_sign = prediction.no_sign || !prediction.mismatch.empty();
                  });
  return predictions;
}

KINEGRAPH_LINKAGE std::vector<Range> Recognizer::align(const Clip& clip,
                                                       const std::vector<std::string>& glosses) const {
  return compute_gloss_probabilities(clip).find_gloss_spans(encode_glosses(glosses));
}

KINEGRAPH_LINKAGE GlossProbabilities Recognizer::compute_gloss_probabilities(const Clip& clip) const {
  require(network_.is_for_sentences(), "only a model for sentences can align glosses");
  std::vector<GlossProbabilities> outputs;
  for_each_output({&clip, 1}, options_.threads, [&](const Clip&, Matrix<const float> logits) {
    outputs.emplace_back(logits, find_input_frames(clip, description().preprocessing));
  });
  return std::move(outputs.front());
}

KINEGRAPH_LINKAGE std::vector<Index> Recognizer::encode_glosses(
    const std::vector<std::string>& glosses) const {
  const auto& vocabulary = description().vocabulary;
  Labelling labelling;
  for (const std::string& gloss : glosses) {
    const auto match = std::ranges::find(vocabulary, gloss);
    require(match != vocabulary.end(), "the gloss \"{}\" is not in the model's vocabulary", gloss);
    labelling.push_back(match - vocabulary.begin() + 1);
  }
  return labelling;
}

KINEGRAPH_LINKAGE void Recognizer::for_each_output(
    std::span<const Clip> clips, int threads,
    FunctionRef<void(const Clip&, Matrix<const float>)> consume) const {
  constexpr Index kBatchSize = 64;
  thread_local Context thread_context;
  Context& context = thread_context;
  context.threads = threads;
  const Skeleton& skeleton = description().skeleton;
  const Preprocessing& preprocessing = description().preprocessing;
  for (Index first = 0; first < std::ssize(clips); first += kBatchSize) {
    std::vector<std::vector<Sample>> views(std::min(kBatchSize, std::ssize(clips) - first));
    parallel_for(context.threads, std::ssize(views), kWorkPerClip, [&](Index i) {
      views[i] = make_test_time_views(clips[first + i], skeleton, preprocessing);
    });
    std::vector<Sample> batch;
    for (auto& clip_views : views) std::ranges::move(clip_views, std::back_inserter(batch));
    std::vector<float> mean;
    std::size_t clip = 0, view = 0;
    network_.run(collate_batch(batch, skeleton, preprocessing, context), context,
                 [&](Index, Matrix<const float> logits) {
                   if (view == 0) mean.assign(logits.rows * logits.columns, 0);
                   for (std::size_t k = 0; k < mean.size(); ++k)
                     mean[k] += logits.data[k] / static_cast<float>(views[clip].size());
                   if (++view < views[clip].size()) return;
                   require(
                       all_finite(mean),
                       "the model's output is not finite: the clip is far outside its training distribution");
                   consume(clips[first + clip++], {mean.data(), logits.rows, logits.columns});
                   view = 0;
                 });
  }
}

}  // namespace kinegraph
