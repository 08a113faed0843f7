#pragma once

// Predictions from files, and the two halves of a prediction: preprocessing and the bare network.

#include "kinegraph/api/datasets.hpp"

namespace kinegraph::api {

/// A recognizer that reads every format. Its errors name `model_path`.
Recognizer make_recognizer(const Network& network, const Path& model_path, const TaskOptions& options);
/// Opens a model file of any built-in architecture.
Recognizer open_recognizer(const Path& model_path, const TaskOptions& options = {});

/// The thread count for predicting `clip_count` clips once. A small model predicts a few clips in less time
/// than it takes to start a thread.
int choose_prediction_thread_count(const Path& model_path, Index clip_count);

/// A recognizer for files, which also reads their videos if its model needs them.
class FileRecognizer {
 public:
  explicit FileRecognizer(const Path& model_path, const TaskOptions& options = {});

  const Recognizer& get_recognizer() const { return recognizer_; }
  /// Whether each clip needs a video beside it. A model of RGB alone takes the video in place of the clip.
  bool needs_separate_video() const;

  Prediction predict(const Path& clip, const Path& video = {}) const;
  std::vector<Range> align(const Path& clip, const Path& video,
                           const std::vector<std::string>& glosses) const;

 private:
  Sample read_sample(const Path& clip, const Path& video) const;

  Recognizer recognizer_;
  VideoReader video_reader_;
};

/// Writes the network's input for each clip as .npy: [clips, frames, joints, channels].
void write_network_input(const Path& model_path, const Path& data_path, const Path& output,
                         const TaskOptions& options = {});
/// Runs the bare network on such a file, and writes its logits.
void write_logits(const Path& model_path, const Path& input, const Path& output,
                  const TaskOptions& options = {});

}  // namespace kinegraph::api

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/api/prediction-inl.hpp"
#endif
