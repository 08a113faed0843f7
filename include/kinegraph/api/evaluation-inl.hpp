#pragma once

#include <chrono>

#include "kinegraph/api/datasets.hpp"
#include "kinegraph/api/evaluation.hpp"
#include "kinegraph/api/prediction.hpp"
#include "kinegraph/infer/input_check.hpp"
#include "kinegraph/train/cross_validation.hpp"

namespace kinegraph::api {
namespace detail {

inline void cross_validate(const Description& model, const EvalRequest& request, const TaskOptions& options,
                           EvalResult& result) {
  const ModelType type = find_model_type(model.architecture);
  TaskOptions grouped = options;
  grouped.columns.group = request.fold_column;
  Dataset data = load_dataset_for_model(read_task_manifest(request.data, grouped, &model), model, options);
  if (type.for_sentences) data.use_glosses();
  Settings settings = resolve_settings({.architecture = type.name}, options, &model);
  with_error_context(request.model, [&] { restore_training_settings(model, settings); });
  settings.training.epochs = request.fold_epochs.value_or(settings.training.epochs);
  with_error_context(request.data, [&] {
    for_each_fold(data, request.max_fold_count,
                  [&](const std::string& name, const Dataset& training_data, const Dataset& test_data) {
                    options.log(std::format("Training without {} {}", request.fold_column, name));
                    const Network network =
                        train_on_dataset(type, training_data, settings, {}, request.on_progress, options);
                    result.score.add(network, test_data, options.recognizer);
                    result.folds.push_back({name, evaluate(network, test_data, options.recognizer)});
                  });
  });
}

/// A score on clips that were misread would be taken for the model's. So it fails on a
/// mismatch, unless the user has stated how to read them.
inline void check_dataset_match(const Dataset& data, const Description& model, const Path& path,
                                const TaskOptions& options) {
  const std::string mismatch = find_input_mismatch(data, model);
  if (mismatch.empty()) return;
  const std::string message = std::format("{}: for many of its clips, {}", path.string(), mismatch);
  const ClipFormat& stated = options.recognizer.format;
  require(model.is_preprocessing_assumed || !stated.axes.empty() || !stated.layout.empty() ||
              !stated.units.empty(),
          "{}", message);
  options.log(message);
}

}  // namespace detail

KINEGRAPH_LINKAGE EvalResult evaluate_model(const EvalRequest& request, TaskOptions options) {
  const Network network = load_network(request.model, get_target(options));
  const Description& model = network.description();
  options = locate_vit(options, model.preprocessing, request.model);
  EvalResult result{network.is_for_sentences()};
  if (!request.fold_column.empty()) {
    detail::cross_validate(model, request, options, result);
    return result;
  }
  Dataset data = load_dataset_for_model(read_task_manifest(request.data, options, &model), model, options);
  if (request.stitched_sentence_count > 0)
    data = with_error_context(request.data, [&] {
      return stitch_sentences(data, request.stitched_sentence_count, Random(request.seed));
    });
  prepare_test_dataset(data, request.data, model.vocabulary, result.for_sentences, options);
  detail::check_dataset_match(data, model, request.data, options);
  if (request.streaming == Streaming::none) {
    result.score = evaluate(network, data, options.recognizer);
    return result;
  }
  const Recognizer recognizer = make_recognizer(network, request.model, options);
  const auto start = std::chrono::steady_clock::now();
  auto [score, delays, frame_count] = evaluate_stream(
      recognizer, data, request.streaming == Streaming::joined, options.recognizer.format.fps);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  return {result.for_sentences,
          std::move(score),
          {},
          std::move(delays),
          static_cast<double>(frame_count) / seconds.count()};
}

KINEGRAPH_LINKAGE std::map<std::string, ClassCount> count_by_class(const Score& score) {
  std::map<std::string, ClassCount> counts;
  for (const auto& [words, count] : score.confusions) {
    const auto& [label, predicted] = words;
    if (label.empty()) continue;
    counts[label].correct += label == predicted ? count : 0;
    counts[label].total += count;
  }
  return counts;
}

KINEGRAPH_LINKAGE std::vector<Confusion> list_confusions(const Score& score, Index max_count) {
  std::vector<Confusion> confusions;
  for (const auto& [words, count] : score.confusions) {
    if (words.first != words.second) confusions.push_back({words.first, words.second, count});
  }
  std::ranges::stable_sort(confusions, std::greater(), &Confusion::count);
  confusions.resize(std::min(max_count, std::ssize(confusions)));
  return confusions;
}

}  // namespace kinegraph::api
