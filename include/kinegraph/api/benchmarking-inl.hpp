#pragma once

#include <chrono>

#include "kinegraph/api/benchmarking.hpp"
#include "kinegraph/api/model_registry.hpp"
#include "kinegraph/api/prediction.hpp"
#include "kinegraph/io/pretrained_vit.hpp"

namespace kinegraph::api {
namespace detail {

inline double measure_median_ms(double seconds, const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  work();  // two warm-up runs
  work();
  std::vector<double> times;
  double total_ms = 0;
  while (times.size() < 3 || total_ms < 1000 * seconds) {
    const auto start = Clock::now();
    work();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    total_ms += times.back();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

inline Activation<float> make_random_input(Shape shape, Context& context) {
  auto x = context.make<float>(std::move(shape));
  Random random;
  for (float& value : x.values()) value = static_cast<float>(random.normal());
  return x;
}

inline double time_training_step(const Path& model, const Description& description,
                                 const Activation<float>& x, double seconds, Context& context) {
  const ModelType type = find_model_type(description.architecture);
  const auto step = type.make_training_step(read_safetensors(model));
  // Synthetic targets: a label, or a sentence of up to five glosses.
  const Index word_count = std::ssize(description.vocabulary);
  std::vector<Index> labels(x.clips.count());
  std::vector<Labelling> sentences(x.clips.count());
  for (Index i = 0; i < x.clips.count(); ++i) {
    labels[i] = i % word_count;
    for (Index k = 0; k < std::min<Index>(word_count, 5); ++k) sentences[i].push_back(1 + k);
  }
  const Batch<float> batch{x, [&](const Activation<float>& logits) -> Loss<float> {
                             if (type.for_sentences) return ctc(logits, sentences, context);
                             return cross_entropy(logits, labels, context);
                           }};
  return measure_median_ms(seconds, [&] { step(batch, context); });
}

}  // namespace detail

KINEGRAPH_LINKAGE NetworkTiming time_network(const Path& model, bool training,
                                             const BenchmarkRequest& request, const TaskOptions& options) {
  constexpr Index kDefaultFrameCount = 220;
  std::optional<Network> network = load_network(model, get_target(options));
  const Description description = network->description();
  const Index model_frames = description.preprocessing.frames;
  const Index frame_count = request.frame_count > 0 ? request.frame_count
                            : model_frames > 0      ? model_frames
                                                    : kDefaultFrameCount;
  Context context{options.get_thread_count()};
  const auto x = detail::make_random_input(
      get_input_shape(description, Clips::equal(context.arena, request.batch_size, frame_count)), context);
  if (!training)
    return {detail::measure_median_ms(request.seconds, [&] { network->run(x, context, [](Index, auto) {}); }),
            frame_count};
  network.reset();  // or it would count toward the peak memory
  return {detail::time_training_step(model, description, x, request.seconds, context), frame_count};
}

KINEGRAPH_LINKAGE double time_prediction(const Path& model, const Path& clip, const BenchmarkRequest& request,
                                         const TaskOptions& options) {
  const Recognizer recognizer = open_recognizer(model, options);
  return detail::measure_median_ms(request.seconds, [&] {
    std::vector<Sample> samples(request.batch_size);
    for (Sample& sample : samples) sample = recognizer.read(clip);
    recognizer.predict_all(samples);
  });
}

KINEGRAPH_LINKAGE double time_vit(const Path& directory, const BenchmarkRequest& request,
                                  const TaskOptions& options) {
  const PretrainedVit vit(directory, {}, get_target(options));
  Context context{options.get_thread_count()};
  const Index side = vit.pixels().image;
  const auto x = detail::make_random_input(
      {Clips::equal(context.arena, request.batch_size, 1), 1, 3 * side * side}, context);
  return detail::measure_median_ms(request.seconds, [&] { vit.network().forward(x, context); });
}

KINEGRAPH_LINKAGE double time_reading(const Path& clip, const BenchmarkRequest& request,
                                      const TaskOptions& options) {
  const ClipFormat format = options.get_format();
  return detail::measure_median_ms(request.seconds, [&] { read_any_format(clip, format); });
}

}  // namespace kinegraph::api
