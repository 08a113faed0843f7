#pragma once

#include "kinegraph/api/settings_resolution.hpp"

namespace kinegraph::api {

KINEGRAPH_LINKAGE SettingsRequest choose_model(SettingsRequest request, const Manifest& manifest,
                                               const TaskOptions& options) {
  const auto& first = manifest.entries.front();
  const bool only_videos = is_video_file(first.path), has_vit = !options.vit_directory.empty();
  const bool named = !request.architecture.empty();
  if (request.views.empty() &&
      (has_vit || (named ? find_model_type(request.architecture).has_rgb_view : only_videos)))
    request.views = only_videos ? "rgb" : first.video.empty() && !has_vit ? "skeleton" : "both";

  ModelType type = named ? find_model_type(request.architecture)
                         : get_default_model_type(manifest.sentences, !request.views.empty());
  if (!request.views.empty() && !type.rgb_variant.empty()) type = find_model_type(type.rgb_variant);
  require(type.has_rgb_view || request.views.empty() || request.views == "skeleton",
          "{} has no RGB view; {} and {} do", type.name, get_default_model_type(true, true).name,
          get_default_model_type(false, true).name);
  if (request.views == "rgb" && !has_vit)
    options.log(
        "The model will train on pixels alone, from scratch. For keypoints, see examples/video_to_clips.py.");
  request.architecture = type.name;
  return request;
}

KINEGRAPH_LINKAGE Settings resolve_settings(const SettingsRequest& request, const TaskOptions& options,
                                            const Description* base) {
  const ModelType type = find_model_type(request.architecture);
  Settings settings = request.paper_preset ? type.paper_settings : type.defaults;
  if (base != nullptr) settings = inherit_settings(*base, settings);
  if (options.skeleton) settings.skeleton = *options.skeleton;
  if (!request.config.empty()) {
    with_error_context(request.config, [&] {
      read_settings(parse_json(read_text(request.config)), settings, "");
      settings.check();
      // Building the model validates its config now, while an error can still name the file.
      Description trial = settings.describe(type.name);
      if (!settings.has_skeleton()) trial.skeleton = slr52();
      trial.vocabulary = make_numbered_labels(1);
      type.validate(trial);
    });
  }
  settings.training.epochs = request.epochs.value_or(settings.training.epochs);
  settings.training.ngram = request.ngram.value_or(settings.training.ngram);
  settings.training.seed = request.seed.value_or(settings.training.seed);
  if (request.no_mirror) settings.augmentation.mirror = 0;
  if (!request.views.empty()) settings.use_views(request.views);
  if (!request.keyframes.empty()) {
    settings.preprocessing.keyframes = request.keyframes;
    settings.preprocessing.frames = std::min(settings.preprocessing.frames, KeyframeOptions{}.most);
  }
  return settings;
}

}  // namespace kinegraph::api
