// The calls in the tables of docs/library.md. It is only compiled: a change that breaks it breaks users'
// programs.
#include <kinegraph/data/keyframes.hpp>
#include <kinegraph/data/synthetic.hpp>
#include <kinegraph/data/video_keyframes.hpp>
#include <kinegraph/decode/word_error_rate.hpp>
#include <kinegraph/draw/heat_map.hpp>
#include <kinegraph/draw/predictions.hpp>
#include <kinegraph/draw/results.hpp>
#include <kinegraph/draw/skeletons.hpp>
#include <kinegraph/graph/adjacency.hpp>
#include <kinegraph/infer/evaluate_stream.hpp>
#include <kinegraph/infer/video_input.hpp>
#include <kinegraph/infer/window_embedder.hpp>
#include <kinegraph/io/formats.hpp>
#include <kinegraph/io/manifest.hpp>
#include <kinegraph/io/png.hpp>
#include <kinegraph/io/video.hpp>
#include <kinegraph/kinegraph.hpp>
#include <kinegraph/models/all_models.hpp>
#include <kinegraph/train/mpi_team.hpp>
#include <kinegraph/train/train.hpp>
#include <kinegraph/train/trainer.hpp>

// NOLINTBEGIN(misc-use-internal-linkage): unused internal functions would be warnings
namespace kinegraph::documented {

inline void call_prediction(const Path& model, const Path& path, const xt::xarray<float>& array,
                            const Eigen::MatrixXf& matrix, const std::vector<float>& values) {
  const Recognizer recognizer(
      model,
      {.format = {.frame_size = {1920, 1080}}, .reader = read_any_format, .precision = Precision::int8});
  const Recognizer all(model, {}, AllModels{}), one(model, {.threads = 1}, Catalogue<Isolated<float>>{});
  recognizer.predict_keypoints(array);
  recognizer.predict_keypoints(matrix);
  recognizer.predict_keypoints({values, {9, 52, 2}});
  const std::vector<Clip> clips{recognizer.read(path), recognizer.read_keypoints(array)};
  const Prediction prediction = recognizer.predict_all(clips).front();
  [[maybe_unused]] const auto fields = std::tie(prediction.label, prediction.probability, prediction.no_sign,
                                                prediction.top, prediction.frames);
  recognizer.align(clips[0], prediction.glosses);
  Context context;
  [[maybe_unused]] const xt::xarray<float> logits = Network::load(model).logits(array, context);
  const auto& description = recognizer.description();
  [[maybe_unused]] const auto parts = std::tie(description.vocabulary, description.preprocessing);

  draw::neighbours(description.skeleton, 0, 2);
  draw::adjacency(description.skeleton, 1, 2);
  draw::animated(clips[0], description.skeleton, "title");
  draw::attention(recognizer, clips[0]);
  draw::alignment(recognizer, clips[0]);
  draw::training_curves(description.history);
  draw::heat_maps("title", {{"name", Eigen::MatrixXd::Zero(2, 2)}});
  keyframes_of(clips[0]);
}

inline void call_training(const Path& model) {
  MpiTeam team;
  const Dataset data = synthetic_signs(2, 3, 0);
  const Network network = train<Isolated<float>>(
      data, default_settings<Isolated<float>>(),
      {.resume = true,
       .from = model,
       .on_step = [](const Progress&) {},
       .on_epoch = [](const Progress&, const Network&) { return std::optional<double>(); },
       .team = &team});
  draw::confusion(evaluate(network, data));
  const Recognizer recognizer(network);
  evaluate_stream(recognizer, data, true);
  Stream(recognizer).finish();
  WordErrors errors;
  errors.add(align_words({"a"}, {"b"}));
}

struct OwnTask {
  static Index size() { return 1; }
  static Batch<float> batch(std::span<const Index> /*examples*/, Random /*random*/, Context& /*context*/) {
    return {};
  }
};

/// A model whose `visit` functions are static.
struct OwnModel {
  using Scalar = float;
  using Cache = Linear<float>::Cache;
  static constexpr const char* kName = "own";
  struct Config {
    Index width = 1;
    static void visit(auto& self, auto&& f) { f("width", self.width); }
  };
  Linear<float> head;

  OwnModel(const Interface& data, const Config& /*config*/) : head(data.channels, data.classes) {}
  Activation<float> forward(Activation<float> x, Context& context, Cache* cache = nullptr) const {
    return head.forward(std::move(x), context, cache);
  }
  Activation<float> backward(Activation<float> dy, Context& context, const Cache& cache,
                             OwnModel& grad) const {
    return head.backward(std::move(dy), context, cache, grad.head);
  }
  static void visit(auto& self, auto&& f) { f("head", self.head); }
};

inline void call_trainer(const Path& model, Context& context) {
  train<OwnModel>(synthetic_signs(2, 3, 0));
  Network::load<Catalogue<OwnModel>>(model);
  Trainer trainer(Linear<float>(1, 1), Recipe{});
  trainer.run(OwnTask{}, context);
  trainer.step(Batch<float>{}, {.learning = 0.1}, context);
}

inline void call_video(const Path& path, const Path& vit_directory, const Recognizer& recognizer,
                       Dataset& data) {
  KeyframeFinder finder;
  const PretrainedVit vit(vit_directory, {8, 4});
  WindowEmbedder embedder(vit, 1);
  for (VideoFile video(path); video.next();) {
    finder.add(video.grey());
    embedder.add(video.picture());
  }
  finder.keyframes();
  embedder.finish();

  Settings settings;
  settings.use_views("both");
  const VideoInput input(settings.preprocessing, {open_video, vit_directory});
  const Clip clip = input.clip_with(recognizer.read(path), path);
  recognizer.predict_all({&clip, 1});
  add_videos(data, read_manifest(path),
             [&](const Clip& joints, const Path& video) { return input.clip_with(joints, video); });
  settings.preprocessing = input.preprocessing();
}

}  // namespace kinegraph::documented
// NOLINTEND(misc-use-internal-linkage)
