#include "kinegraph/train/train.hpp"

#include "kinegraph/data/synthetic.hpp"
#include "kinegraph/infer/evaluate.hpp"
#include "support.hpp"

namespace {

template <Model M>
Settings make_quick_settings(Index epochs) {
  Settings settings = default_settings<M>();
  settings.model = Json{{"width", 32}, {"joint_width", 4}};
  settings.training.epochs = epochs;
  settings.training.batch = 8;
  settings.training.calibrate = false;
  return settings;
}

struct Interrupted {};

/// Stops training with an exception, in the middle of the third epoch.
void throw_in_third_epoch(const Progress& progress) {
  if (progress.epoch == 3 && !progress.epoch_done) throw Interrupted{};  // NOLINT(hicpp-exception-baseclass)
}

/// Learns y = 0 for examples whose length is their index, and returns a NaN loss after `finite_batch_count`
/// batches.
struct ToyTask {
  std::vector<std::vector<Index>>* batches;
  std::size_t finite_batch_count;

  static Index size() { return 50; }
  static Index length(Index example) { return example; }
  Batch<double> batch(std::span<const Index> examples, Random random, Context& context) const {
    batches->emplace_back(examples.begin(), examples.end());
    const double value = batches->size() > finite_batch_count ? NAN : 1;
    return {random_input(context, {4}, 1, 2, random),
            [value](const Activation<double>& y) { return Loss<double>{value, y}; }};
  }
};

}  // namespace

TEST_CASE("learning rate schedules have the expected values") {
  const Recipe cosine{.learning_rate = 2};
  CHECK(cosine.get_learning_rate(0, 100) == doctest::Approx(0.2));
  CHECK(cosine.get_learning_rate(10, 100) == doctest::Approx(2));
  CHECK(cosine.get_learning_rate(55, 100) == doctest::Approx(1));
  CHECK(cosine.get_learning_rate(99, 100) < 1e-3);
  const Recipe paper = make_paper_settings<SlrNet<float>>().training;
  const std::map<Index, double> rates{{0, 0.1},    {299, 0.1},   {300, 0.01},
                                      {399, 0.01}, {400, 0.001}, {499, 0.001}};
  for (const auto& entry : rates)
    CHECK(paper.get_learning_rate(entry.first, 500) == doctest::Approx(entry.second));
  CHECK(Recipe{.schedule = "constant", .warmup = 0}.get_learning_rate(90, 100) == Recipe{}.learning_rate);
}

TEST_CASE("an epoch visits each example once, in batches of similar length; NaN stops it") {
  Linear<double> layer(2, 1);
  initialise(layer, Random(1));
  Trainer trainer(layer, {.epochs = 3, .batch = 13});
  std::vector<std::vector<Index>> batches;
  Context context;
  CHECK_THROWS_AS(trainer.run(ToyTask{&batches, 6}, context), DivergenceError);
  CHECK(trainer.optimiser.state.steps == 6);
  CHECK(all_finite(as_span(trainer.model.weight.value)));
  std::multiset<Index> visited;
  for (int b = 0; b < 4; ++b) {
    visited.insert(batches[b].begin(), batches[b].end());
    CHECK(batches[b].back() - batches[b].front() < 13);
  }
  CHECK(visited.size() == 50);
  CHECK(std::set(visited.begin(), visited.end()).size() == 50);
}

TEST_CASE("the default model learns synthetic signs") {
  const Network network =
      train<Isolated<float>>(synthetic_signs(4, 8, 1), make_quick_settings<Isolated<float>>(25));
  CHECK(evaluate(network, synthetic_signs(4, 10, 2)).top1() > 0.9);
  Dataset unknown_label_data = synthetic_signs(5, 1, 2);
  check_contains(capture_error_message([&] { calibrate(network, unknown_label_data, {}); }),
                 {"synthetic-5 take 1", "unknown label", "synthetic-4"});
}

TEST_CASE("a sentence model learns from single signs, and batching changes no transcript") {
  const Network network =
      train<Continuous<float>>(synthetic_signs(3, 8, 1), make_quick_settings<Continuous<float>>(60));
  const Dataset sentences = stitch_sentences(synthetic_signs(3, 4, 2), 12, Random(1));
  CHECK(evaluate(network, sentences).errors.rate() < 0.25);
  const Recognizer recognizer(network);
  std::vector<Clip> clips;
  clips.reserve(sentences.examples.size());
  for (const Example& example : sentences.examples) clips.push_back(example.clip.load());
  const auto batched = recognizer.predict_all(clips);
  for (std::size_t i = 0; i < clips.size(); ++i) {
    const Prediction unbatched = recognizer.predict_all({&clips[i], 1}).front();
    CHECK(unbatched.glosses == batched[i].glosses);
    CHECK(unbatched.probability == batched[i].probability);
    REQUIRE(unbatched.frames.size() == unbatched.glosses.size());
    CHECK(recognizer.align(clips[i], unbatched.glosses).back().end == unbatched.frames.back().end);
  }
}

TEST_CASE_TEMPLATE("a resumed run ends with the same bytes as an uninterrupted one", M, Isolated<float>,
                   Continuous<float>) {
  const TemporaryDirectory directory;
  const Dataset data = synthetic_signs(3, 5, 1);
  for (const char* optimiser : {"adamw", "sgd"}) {
    Settings settings = make_quick_settings<M>(4);
    settings.training.optimiser = optimiser;
    train<M>(data, settings, {.out = directory / "whole"});
    CHECK_THROWS_AS(train<M>(data, settings, {.out = directory / "broken", .on_step = throw_in_third_epoch}),
                    Interrupted);
    CHECK(Network::load(get_checkpoint_path(directory / "broken")).parameters() > 0);

    const TrainOptions resume{.out = directory / "broken", .resume = true};
    check_contains(capture_error_message([&] { train<M>(synthetic_signs(3, 5, 2), settings, resume); }),
                   {"another run", "data"});
    check_contains(capture_error_message([&] { train<M>(data, make_quick_settings<M>(5), resume); }),
                   {"epochs was 4"});

    Index first_epoch = 0;
    TrainOptions observed_options{.out = directory / "broken", .on_warning = nullptr};  // without `resume`
    observed_options.on_step = [&](const Progress& progress) {
      first_epoch = first_epoch > 0 ? first_epoch : progress.epoch;
    };
    train<M>(data, settings, observed_options);
    CHECK(first_epoch == 3);
    CHECK((read_file(directory / "broken", 1 << 24) == read_file(directory / "whole", 1 << 24)));
    CHECK(!std::filesystem::exists(get_checkpoint_path(directory / "broken")));
  }
}

TEST_CASE("train keeps the model that it replaces, and replaces no other file") {
  const TemporaryDirectory directory;
  const auto train_epochs = [&](Index epoch_count) {
    train<Isolated<float>>(synthetic_signs(2, 4, 1), make_quick_settings<Isolated<float>>(epoch_count),
                           {.out = directory / "m", .on_warning = nullptr});
  };
  write_file(directory / "m", {"notes"});
  check_contains(capture_error_message([&] { train_epochs(1); }), {"not a kinegraph model"});
  std::filesystem::remove(directory / "m");
  train_epochs(1);
  train_epochs(2);
  CHECK(read_description(directory / "m.previous").history.loss.size() == 1);
}

TEST_CASE("training that diverges leaves the last good checkpoint, and no model") {
  const TemporaryDirectory directory;
  Settings settings = make_quick_settings<Isolated<float>>(200);
  settings.training.learning_rate = 1000;  // the weight decay alone soon overflows
  settings.training.warmup = 0.9;
  const auto message = capture_error_message(
      [&] { train<Isolated<float>>(synthetic_signs(2, 4, 1), settings, {.out = directory / "m"}); });
  check_contains(message, {"NaN", "m.checkpoint"});
  CHECK(!std::filesystem::exists(directory / "m"));
  CHECK(Network::load(directory / "m.checkpoint").parameters() > 0);
}

TEST_CASE("a clip too short for its glosses is slowed down until they fit") {
  Dataset data = stitch_sentences(synthetic_signs(3, 2, 1), 6, Random(1));
  data.examples[2] = {resample(data.examples[2].clip.load(), 20), std::vector<std::string>(9, "synthetic-1"),
                      "the short one"};
  std::vector<std::string> warnings;
  double loss = NAN;
  train<Continuous<float>>(data, make_quick_settings<Continuous<float>>(2),
                           {.on_step = [&](const Progress& progress) { loss = progress.loss; },
                            .on_warning = [&](const std::string& message) { warnings.push_back(message); }});
  REQUIRE(warnings.size() == 1);
  check_contains(warnings[0], {"the short one", "slowed down"});
  CHECK(std::isfinite(loss));
  const Preprocessing preprocessing{.frames = 0, .rate = 0.5, .fps = 30};
  const auto get_step_count = [](Index frames) { return frames / 4; };
  detail::resolve_frame_rates(data, 30);
  CHECK(std::ranges::contains(detail::find_short_clips(data, preprocessing, get_step_count), 2));
  detail::slow_down_clip(data.examples[2], preprocessing, get_step_count);
  CHECK(!std::ranges::contains(detail::find_short_clips(data, preprocessing, get_step_count), 2));
}

TEST_CASE("the temperature makes confidence match accuracy") {
  // Two classes and a logit gap of 4 give 98%. Right 74 times in 98, they should give 75%: a gap of log 3.
  const std::vector<std::vector<float>> logits(98, {4, 0});
  CHECK(fit_temperature(logits, 74) == doctest::Approx(4 / std::log(3.0)).epsilon(2e-3));
  CHECK(fit_temperature(logits, 98) == doctest::Approx(4 / std::log(99.0)).epsilon(2e-3));
}

TEST_CASE("the last quarter of each label's examples is held out, but never its only one") {
  Dataset data = synthetic_signs(2, 8, 1);
  data.examples.resize(9);
  const Dataset holdout = split_holdout(data);
  REQUIRE((holdout.size() == 2 && data.size() == 7));
  CHECK(holdout.examples[0].source == "synthetic-1 take 7");
}

TEST_CASE("fine-tuning starts from the pretrained weights, and a known word keeps its row") {
  const TemporaryDirectory directory;
  Description description = make_quick_settings<Continuous<float>>(1).describe("continuous");
  description.skeleton = make_one_hand_skeleton();
  description.vocabulary = {"a", "b"};
  auto pretrained = build_model<Continuous<float>>(description);
  initialise(pretrained, Random(1));
  save_model(directory / "old", pretrained, description);
  description.vocabulary = {"b", "c", "d"};
  auto model = build_model<Continuous<float>>(description);
  initialise(model, Random(2));
  const float initial_weight = model.head.weight.value(2, 5);
  load_pretrained_weights(directory / "old", model, description);
  CHECK(model.backbone.pose.merge.weight[7] == pretrained.backbone.pose.merge.weight[7]);
  CHECK(model.head.weight.value(kBlank, 5) == pretrained.head.weight.value(kBlank, 5));
  CHECK(model.head.weight.value(1, 5) == pretrained.head.weight.value(2, 5));
  CHECK(model.head.weight.value(2, 5) == initial_weight);
  description.skeleton = make_two_hands_skeleton();
  check_contains(
      capture_error_message([&] { load_pretrained_weights(directory / "old", model, description); }),
      {"old", "hand21", "hands42"});
}
