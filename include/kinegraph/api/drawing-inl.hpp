#pragma once

#include "kinegraph/api/drawing.hpp"
#include "kinegraph/api/evaluation.hpp"
#include "kinegraph/api/prediction.hpp"
#include "kinegraph/data/synthetic.hpp"
#include "kinegraph/draw/predictions.hpp"
#include "kinegraph/draw/results.hpp"

namespace kinegraph::api {
namespace detail {

inline std::string draw_prediction(std::string (*draw)(const Recognizer&, const Sample&), const Path& model,
                                   const Path& clip, const TaskOptions& options) {
  const Recognizer recognizer = open_recognizer(model, options);
  with_error_context(model, [&] { recognizer.description().require_keypoints_only(); });
  const Sample sample = recognizer.read(clip);
  return with_error_context(clip, [&] { return draw(recognizer, sample); });
}

}  // namespace detail

KINEGRAPH_LINKAGE std::string draw_clip(const Path& clip, const TaskOptions& options) {
  const Recording recording = read_any_format(clip, options.get_format());
  return with_error_context(clip, [&] {
    const Sample sample = make_sample(recording, recording.skeleton, "", options.get_format());
    return draw::animated(sample, recording.skeleton, clip.filename().string(),
                          sample.fps > 0 ? sample.fps : kDefaultFps);
  });
}

KINEGRAPH_LINKAGE std::string draw_synthetic_sign(Index sign) {
  JointArray joints = synthetic_sign(sign, Random(0));
  fill_missing(joints, slr52());
  return draw::animated(joints, slr52(), "A made-up sign of the synthetic signer");
}

KINEGRAPH_LINKAGE std::string draw_attention(const Path& model, const Path& clip,
                                             const TaskOptions& options) {
  return detail::draw_prediction(draw::attention, model, clip, options);
}

KINEGRAPH_LINKAGE std::string draw_alignment(const Path& model, const Path& clip,
                                             const TaskOptions& options) {
  return detail::draw_prediction(draw::alignment, model, clip, options);
}

KINEGRAPH_LINKAGE std::string draw_training_curves(const Path& model) {
  const History history = read_description(model).history;
  return with_error_context(model, [&] { return draw::training_curves(history); });
}

KINEGRAPH_LINKAGE std::string draw_confusion(const Path& model, const Path& data,
                                             const TaskOptions& options) {
  return draw::confusion(evaluate_model({model, data}, options).score);
}

}  // namespace kinegraph::api
