#pragma once

#include "kinegraph/data/augmentation.hpp"
#include "kinegraph/io/model_file.hpp"
#include "kinegraph/train/recipe.hpp"

namespace kinegraph {

/// All settings of a training run. A config file has the same sections.
struct Settings {
  Json model = Json::object();  ///< fields of the architecture's `Config`
  Preprocessing preprocessing{};
  Augmentation augmentation{};
  Recipe training{};
  Skeleton skeleton{};  ///< only for data that has no built-in one

  void visit(this auto& self, auto&& f) {
    f("model", self.model);
    f("preprocessing", self.preprocessing);
    f("augmentation", self.augmentation);
    f("training", self.training);
    f("skeleton", self.skeleton);
  }

  bool has_skeleton() const { return skeleton != Skeleton{}; }

  void check() const {
    preprocessing.check();
    augmentation.check();
    training.check();
    if (has_skeleton()) skeleton.check();
  }

  /// For the multi-view models: "skeleton", "rgb" or "both". Unless a frozen vision transformer is given
  /// later, the RGB view trains a small one.
  void use_views(const std::string& views) {
    require_one_of("views", views, {"skeleton", "rgb", "both"});
    if (views == "skeleton") preprocessing.rgb = {};
    if (views != "skeleton" && preprocessing.rgb.values() == 0) preprocessing.rgb.image = 64;
    if (views != "rgb") return;
    skeleton = make_absent_skeleton();
    preprocessing.either_hand = false;
  }

  /// The model description for these settings, without the data-dependent fields.
  Description describe(const std::string& architecture) const {
    return {architecture, model, skeleton, preprocessing, preprocessing.get_channel_count(skeleton)};
  }
};

/// The library's defaults for single signs or for sentences, adjusted by the model's traits.
template <Model M>
Settings default_settings() {
  Settings settings;
  settings.preprocessing.hide_resting = settings.preprocessing.either_hand = true;
  if constexpr (SentenceModel<M>) {
    settings.preprocessing.frames = 0;
    settings.preprocessing.rate = 0;
    settings.augmentation.lost = 0;
    settings.augmentation.crop = 0.03;  // more could cut off a whole gloss
    // A signer's position varies more in a sentence, and the tempo is constant over a gloss.
    settings.augmentation.shift = 0.3;
    settings.augmentation.stretch = 0.35;
    settings.augmentation.hand_shift = 0.25;
    settings.augmentation.hand_stretch = settings.augmentation.warp = 0.2;
    settings.training.learning_rate = 4e-3;
    settings.training.clip_norm = 2;
    settings.training.least_steps = 12'000;
  } else {
    settings.preprocessing.trim = true;
    settings.training.calibrate = true;
    settings.training.weight_decay = 0.3;
    settings.training.non_signs = 6;
  }
  ModelTraits<M>::set_defaults(settings);
  return settings;
}

/// Overwrites `settings` with the training and augmentation settings that a model records, if it has any.
inline void restore_training_settings(const Description& model, Settings& settings) {
  const Json recorded = parse_json(model.trained_with.text);
  if (recorded.contains("training")) settings.training.set_frozen_defaults();
  if (recorded.contains("augmentation")) settings.augmentation.set_frozen_defaults();
  read_settings(recorded, settings, "");
}

/// `settings` with the sizes, preprocessing and skeleton of `model`, for fine-tuning or retraining it.
inline Settings inherit_settings(const Description& model, Settings settings) {
  settings.model = parse_json(model.config.text);
  settings.preprocessing = model.preprocessing;
  if (model.format_version == 1)
    settings.preprocessing.use_file_rate = settings.preprocessing.trim_empty =
        true;  // it had no such choices
  settings.skeleton = model.skeleton;
  // Its labels depend on left and right if it was trained without mirroring.
  if (parse_json(model.trained_with.text).value(Json::json_pointer("/augmentation/mirror"), 1.0) == 0)
    settings.augmentation.mirror = 0;
  return settings;
}

/// The recipe in section 4.3 of the model's paper.
template <Model M>
Settings make_paper_settings() {
  if constexpr (SentenceModel<M>) {  // this paper gives no number of epochs
    return {.preprocessing = {.frames = 0, .features = "xy"},
            .augmentation = Augmentation::none(),
            .training = {.batch = 32,
                         .optimiser = "adam",
                         .learning_rate = 1e-3,
                         .weight_decay = 1e-3,
                         .schedule = "constant",
                         .warmup = 0}};
  }
  return {.preprocessing = {.frames = 220, .features = "xy"},
          .augmentation = Augmentation::none(),
          .training = {.epochs = 50,
                       .batch = 12,
                       .optimiser = "sgd",
                       .learning_rate = 0.1,
                       .momentum = 0.9,
                       .weight_decay = 0,
                       .schedule = "step",
                       .warmup = 0,
                       .drops = {30.0 / 50, 40.0 / 50},
                       .label_smoothing = 0}};
}

}  // namespace kinegraph
