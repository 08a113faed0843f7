// The pipeline stages outside the network, at a typical size and at ten times that size.

#include <random>

#include "kinegraph/data/synthetic.hpp"

#include "kinegraph/kinegraph.hpp"
#include "kinegraph/train/train.hpp"
#include "support.hpp"

namespace kinegraph::benchmarks {
namespace {

JointArray make_synthetic_clip(Index frames) { return resample(synthetic_sign(1, Random(1)), frames); }

/// An untrained default model and a clip, as temporary files that the destructor removes.
struct TemporaryFiles {
  Path directory =
      std::filesystem::temp_directory_path() / std::format("kinegraph-{}", std::random_device{}());
  Path model = directory / "model.safetensors", clip = directory / "clip.npy";

  TemporaryFiles(Index classes, Index frames) {
    std::filesystem::create_directory(directory);
    const Description description{"isolated", Json::object(),
                                  slr52(),    default_settings<Isolated<float>>().preprocessing,
                                  10,         make_numbered_labels(classes)};
    auto network = build_model<Isolated<float>>(description);
    initialise(network, Random(1));
    save_model(model, network, description);
    write_npy(clip, to_keypoints(make_synthetic_clip(frames)));
  }
  TemporaryFiles(const TemporaryFiles&) = delete;
  TemporaryFiles& operator=(const TemporaryFiles&) = delete;
  ~TemporaryFiles() {
    std::error_code ignored;
    std::filesystem::remove_all(directory, ignored);
  }
};

void load_model(benchmark::State& state) {
  const TemporaryFiles files(state.range(0), 1);
  run_timed_loop(state, [&] { Network::load(files.model); });
}
BENCHMARK(load_model)->ArgName("classes")->Arg(500)->Arg(5000)->Apply(use_wall_time_microseconds);

void file_to_label_on_one_thread(benchmark::State& state) {
  const TemporaryFiles files(state.range(0), state.range(1));
  const Recognizer recognizer(files.model, {.threads = 1});
  run_timed_loop(state, [&] { recognizer.predict(files.clip); });
}
BENCHMARK(file_to_label_on_one_thread)
    ->ArgNames({"classes", "frames"})
    ->Args({500, 70})
    ->Args({500, 700})
    ->Args({5000, 70})
    ->Apply(use_wall_time_microseconds);

/// A recording of one minute and of ten, at 30 frames a second, from keypoints to glosses.
void long_recording(benchmark::State& state) {
  Description description = default_settings<Continuous<float>>().describe("continuous");
  description.skeleton = slr52();
  description.preprocessing.rate = 0.5;
  description.vocabulary = make_numbered_labels(100);
  auto model = build_model<Continuous<float>>(description);
  initialise(model, Random(1));
  const Recognizer recognizer(Network(std::move(model), description));
  const Sample clip = make_synthetic_clip(state.range(0));
  run_timed_loop(state, [&] { recognizer.predict_all({&clip, 1}); });
}
BENCHMARK(long_recording)->ArgName("frames")->Arg(1800)->Arg(18'000)->Apply(use_wall_time_microseconds);

void preprocess(benchmark::State& state) {
  const Skeleton skeleton = slr52();
  const Sample clip = make_synthetic_clip(state.range(0));
  Context context{1};
  const Preprocessing preprocessing = default_settings<Isolated<float>>().preprocessing;
  run_timed_loop(state, [&] {
    collate_batch(make_test_time_views(clip, skeleton, preprocessing), skeleton, preprocessing, context);
  });
}
BENCHMARK(preprocess)->ArgName("frames")->Arg(70)->Arg(700)->Apply(use_wall_time_microseconds);

void augmentation(benchmark::State& state) {
  const Skeleton skeleton = slr52();
  const Sample clip = preprocess_clip(make_synthetic_clip(state.range(0)), skeleton, {});
  Random random;
  run_timed_loop(state, [&] { augment(clip, skeleton, {.frames = 0}, {}, Random(random.next_bits())); });
}
BENCHMARK(augmentation)->ArgName("frames")->Arg(70)->Arg(700)->Apply(use_wall_time_microseconds);

void adamw_on_slrnet(benchmark::State& state) {
  SlrNet<float> model({slr52().graph, 2, state.range(0)}), gradient = model;
  Optimiser<float> optimiser(model, {});
  run_timed_loop(state, [&] { optimiser.step(model, gradient, 1e-3, get_default_thread_count()); });
}
BENCHMARK(adamw_on_slrnet)->ArgName("classes")->Arg(500)->Arg(5000)->Apply(use_wall_time_microseconds);

void add_sentence_arguments(Benchmark* registration) {
  registration->ArgNames({"classes", "steps"})
      ->Args({1000, 54})
      ->Args({1000, 540})
      ->Args({10'000, 54})
      ->Apply(use_wall_time_microseconds);
}

/// A batch of 32, with a gloss for every five steps.
void ctc_loss(benchmark::State& state) {
  Context context;
  const auto logits =
      testing::random_input<float>(context, std::vector<Index>(32, state.range(1)), 1, state.range(0));
  Labelling target(state.range(1) / 5);
  std::ranges::iota(target, 1);
  const std::vector targets(32, target);
  run_timed_loop(state, [&] { ctc(logits, targets, context); });
}
BENCHMARK(ctc_loss)->Apply(add_sentence_arguments);

void beam_search_and_alignment(benchmark::State& state) {
  Context context;
  const auto logits = testing::random_input<float>(context, {state.range(1)}, 1, state.range(0));
  const auto glosses = make_numbered_labels(state.range(0) - 1);
  run_timed_loop(state, [&] {
    GlossProbabilities(logits.matrix(), {0, 4 * state.range(1)}).transcribe(glosses, {}, 5);
  });
}
BENCHMARK(beam_search_and_alignment)->Apply(add_sentence_arguments);

}  // namespace
}  // namespace kinegraph::benchmarks
