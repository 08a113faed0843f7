#pragma once

#include "kinegraph/api/model_registry.hpp"
#include "kinegraph/api/prediction.hpp"
#include "kinegraph/io/array_output.hpp"

namespace kinegraph::api {

KINEGRAPH_LINKAGE Recognizer make_recognizer(const Network& network, const Path& model_path,
                                             const TaskOptions& options) {
  return with_error_context(model_path, [&] { return Recognizer(network, get_recognizer_options(options)); });
}

KINEGRAPH_LINKAGE Recognizer open_recognizer(const Path& model_path, const TaskOptions& options) {
  return make_recognizer(load_network(model_path, get_target(options)), model_path, options);
}

KINEGRAPH_LINKAGE int choose_prediction_thread_count(const Path& model_path, Index clip_count) {
  constexpr std::uintmax_t kSmallModelBytes = 8 << 20;
  constexpr Index kMaxSerialClips = 16;
  std::error_code ignored;
  const bool is_small = std::filesystem::file_size(model_path, ignored) < kSmallModelBytes;
  return is_small && clip_count <= kMaxSerialClips ? 1 : get_default_thread_count();
}

KINEGRAPH_LINKAGE FileRecognizer::FileRecognizer(const Path& model_path, const TaskOptions& options)
    : recognizer_(open_recognizer(model_path, options)) {
  const Preprocessing& preprocessing = recognizer_.description().preprocessing;
  if (preprocessing.needs_video())
    video_reader_ = make_video_reader(preprocessing, locate_vit(options, preprocessing, model_path));
}

KINEGRAPH_LINKAGE bool FileRecognizer::needs_separate_video() const {
  return video_reader_ && !is_absent(recognizer_.description().skeleton);
}

KINEGRAPH_LINKAGE Prediction FileRecognizer::predict(const Path& clip, const Path& video) const {
  const Sample sample = read_sample(clip, video);
  return with_error_context(clip, [&] { return recognizer_.predict_all({&sample, 1}).front(); });
}

KINEGRAPH_LINKAGE std::vector<Range> FileRecognizer::align(const Path& clip, const Path& video,
                                                           const std::vector<std::string>& glosses) const {
  const Sample sample = read_sample(clip, video);
  std::vector<std::string> words = glosses;
  respell_words(words, recognizer_.description().vocabulary);
  return with_error_context(clip, [&] { return recognizer_.align(sample, words); });
}

KINEGRAPH_LINKAGE Sample FileRecognizer::read_sample(const Path& clip, const Path& video) const {
  if (!video_reader_) return recognizer_.read(clip);
  if (!needs_separate_video()) return video_reader_({}, clip);
  if (video.empty()) with_error_context(clip, [&] { recognizer_.description().require_keypoints_only(); });
  return video_reader_(recognizer_.read(clip), video);
}

KINEGRAPH_LINKAGE void write_network_input(const Path& model_path, const Path& data_path, const Path& output,
                                           const TaskOptions& options) {
  const Description model = read_description(model_path);
  const Preprocessing& preprocessing = model.preprocessing;

  const Manifest manifest = read_task_manifest(data_path, options, &model);
  OutputGuard guard{{model_path, data_path}, options.force};
  guard.inputs.add(list_files(manifest));
  guard.require_replaceable(output, "an array that preprocess wrote", [&](const Path& path) {
    const Shape shape = get_input_shape(model);
    const bool could_be_keypoints = shape.channels <= 4;
    return is_array_of_kind(
        path, ArrayKind::network_input,
        {could_be_keypoints ? static_cast<Index>(manifest.entries.size()) : kAnySize,
         preprocessing.frames > 0 ? preprocessing.frames : kAnySize, shape.joints, shape.channels});
  });
  const Dataset data =
      load_dataset_for_model(manifest, model, locate_vit(options, preprocessing, model_path));
  require(preprocessing.frames > 0 || data.size() == 1,
          "{}: the model keeps each clip's length, so several clips do not form one array",
          model_path.string());
  std::vector<Sample> samples;
  samples.reserve(data.examples.size());
  for (const Example& example : data.examples)
    samples.push_back(make_test_time_views(example.clip.load(), model.skeleton, preprocessing).front());
  Context context{options.get_thread_count()};
  const auto x = collate_batch(samples, model.skeleton, preprocessing, context);
  auto array = allocate_uninitialized<float>({data.size(), x.clips[0].size(), x.joints, x.channels});
  std::ranges::copy(x.values(), array.data());
  write_array(output, ArrayKind::network_input, array);
}

KINEGRAPH_LINKAGE void write_logits(const Path& model_path, const Path& input, const Path& output,
                                    const TaskOptions& options) {
  const Network network = load_network(model_path, get_target(options));
  const Tensor<float> x = read_npy(input);
  OutputGuard{{model_path, input}, options.force}.require_replaceable(
      output, "an array that forward wrote", [&](const Path& path) {
        const Index clip_count = x.dimension() > 0 ? get_dimensions(x).front() : 0;
        const auto label_count = static_cast<Index>(network.description().vocabulary.size());
        return is_array_of_kind(path, ArrayKind::logits,
                                network.is_for_sentences() ? Dimensions{clip_count, kAnySize, label_count + 1}
                                                           : Dimensions{clip_count, label_count});
      });
  Context context{options.get_thread_count()};
  write_array(output, ArrayKind::logits,
              with_error_context(input, [&] { return network.logits(x, context); }));
}

}  // namespace kinegraph::api
