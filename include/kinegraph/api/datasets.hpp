#pragma once

// Data sets and videos, loaded as a model takes them.

#include "kinegraph/api/task_options.hpp"
#include "kinegraph/io/manifest.hpp"

namespace kinegraph::api {

/// As `VideoInput::clip_with`.
using VideoReader = std::function<Sample(const Sample&, const Path& video)>;

/// Reads a manifest with the columns that `options` names. A table of clips is parsed for `model`, if given.
Manifest read_task_manifest(const Path& path, const TaskOptions& options, const Description* model = nullptr);

/// Replaces each word by the one in `vocabulary` that differs from it only in its Unicode form, if any.
void respell_words(std::vector<std::string>& words, const std::vector<std::string>& vocabulary);
void respell_words(Dataset& data, const std::vector<std::string>& vocabulary);

/// The files that `manifest` lists: clips and videos.
std::vector<Path> list_files(const Manifest& manifest);

/// The directories that look like a vision transformer: the one that holds `model_path`, those in it, and
/// those beside it. A model stores no path, so its checksum selects among them.
std::vector<Path> list_nearby_vits(const Path& model_path);

/// `options`, with the candidates for the model's frozen vision transformer, unless its directory is set.
TaskOptions locate_vit(TaskOptions options, const Preprocessing& preprocessing, const Path& model_path);

/// A reader that does not cache features.
VideoReader make_video_reader(const Preprocessing& preprocessing, const TaskOptions& options);

/// Adds what `preprocessing` takes from each entry's video. Returns it with the width and the checksum of a
/// newly chosen vision transformer.
Preprocessing load_videos(Dataset& data, const Manifest& manifest, const Preprocessing& preprocessing,
                          const TaskOptions& options);

Dataset load_dataset_for_model(const Manifest& manifest, const Description& model,
                               const TaskOptions& options);

/// Fails now if a model with this vocabulary cannot be scored on `data`, which was read from `path`. For a
/// sentence model, turns its labels into glosses.
void prepare_test_dataset(Dataset& data, const Path& path, const std::vector<std::string>& vocabulary,
                          bool for_sentences, const TaskOptions& options);

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/datasets-inl.hpp"
#endif
