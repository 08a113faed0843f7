#pragma once

#include <string>
#include <vector>

#include "kinegraph/decode/ngram_counts.hpp"
#include "kinegraph/io/json_text.hpp"
#include "kinegraph/keypoints/clip_format.hpp"
#include "kinegraph/preprocess/preprocessing.hpp"

namespace kinegraph {

/// The oldest reader that can run the files that this release writes.
inline constexpr Index kFormatVersion = 2;

/// The confidence calibration of a model for single signs. train/calibration.hpp sets it.
struct Calibration {
  double temperature = 1;  ///< the logits are divided by this
  double least = 0;        ///< a clip is no sign if its best probability, before that division, is lower

  void visit(this auto& self, auto&& f) {
    f("temperature", self.temperature);
    f("least", self.least);
  }
};

/// The bones of the training clips, which infer/input_check.hpp compares a clip with. It may be empty.
struct InputStatistics {
  std::vector<double> means{}, deviations{};  ///< [bones, 3]; a deviation is 0 for a bone that was never seen
  std::vector<double> limits{}, medians{};    ///< of the scores of each test

  void visit(this auto& self, auto&& f) {
    f("means", self.means);
    f("deviations", self.deviations);
    f("limits", self.limits);
    f("medians", self.medians);
  }
};

/// Training metrics, one entry per epoch.
struct History {
  static constexpr std::size_t kMaxEpochs = 100'000;  ///< the rest would not fit in a file's header
  std::vector<double> loss{};
  std::vector<double> validation{};  ///< the fraction of wrong labels, or the word error rate; or empty

  void visit(this auto& self, auto&& f) {
    f("loss", self.loss);
    f("validation", self.validation);
  }
};

/// A model's metadata: everything except its weights.
struct Description {
  std::string architecture;
  JsonText config{};  ///< the fields of the architecture's `Config`
  Skeleton skeleton{};
  Preprocessing preprocessing{};
  Index channels = 0;  ///< of the network's input
  std::vector<std::string> vocabulary{};
  NgramCounts gloss_model{};
  Units units{};  ///< of the clips that it was trained on
  Calibration calibration{};
  JsonText trained_with{};  ///< the "training" and "augmentation" settings, to repeat them
  History history{};
  UsualFormat source{};  ///< how its training clips were read
  InputStatistics input_statistics{};
  bool is_preprocessing_assumed = false;  ///< its weights were imported, and the user stated none
  Index format_version = kFormatVersion;  ///< of the file that it was read from

  void visit(this auto& self, auto&& f) {
    f("architecture", self.architecture);
    f("config", self.config);
    f("skeleton", self.skeleton);
    f("preprocessing", self.preprocessing);
    f("channels", self.channels);
    f("vocabulary", self.vocabulary);
    f("gloss_model", self.gloss_model);
    f("units", self.units);
    f("calibration", self.calibration);
    f("trained_with", self.trained_with);
    f("history", self.history);
    f("source", self.source);
    f("input_statistics", self.input_statistics);
    f("preprocessing_assumed", self.is_preprocessing_assumed);
  }

  void set_frozen_defaults() {
    *this = {.architecture = "",
             .gloss_model = {.order = 0},
             .units = "",
             .calibration = {.temperature = 1, .least = 0},
             .source = {.axes = kImageAxes}};
    skeleton.set_frozen_defaults();
    preprocessing.set_frozen_defaults();
  }

  void check() const;
  /// `stated`, with what this model knows about its clips.
  ClipFormat complete_format(const ClipFormat& stated) const;
  /// Fails if the model needs video.
  void require_keypoints_only() const;
};

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/io/description-inl.hpp"
#endif
