#pragma once

// From a data set to a model file.

#include "kinegraph/train/calibration.hpp"
#include "kinegraph/train/fine_tuning.hpp"
#include "kinegraph/train/training_run.hpp"

namespace kinegraph {

namespace detail {

/// Calibrates without withholding clips from the main run: a shorter run trains on most of the clips and is
/// calibrated on the rest. Label smoothing gives both runs the same logit scale, so the result transfers.
template <Model M>
Calibration calibrate_on_holdout(M initial_model, TrainingRun& run) {
  Recipe recipe = run.settings.training;
  recipe.epochs = ceil_div(recipe.get_epoch_count(run.data.size()), 2);
  const Dataset holdout = split_holdout(run.data);
  if (holdout.size() == 0) return {};
  Trainer<M> trainer(std::move(initial_model), recipe);
  trainer.run(run.make_task(), run.context, [&](Progress progress) {
    progress.is_calibration = true;
    if (run.options.on_step) run.options.on_step(progress);
  });
  return calibrate(Network(std::move(trainer.model), run.description), holdout, run.settings.augmentation,
                   run.options.threads);
}

}  // namespace detail

template <Model M>
Network train(Dataset data, Settings settings = default_settings<M>(), const TrainOptions& options = {}) {
  detail::TrainingRun run{std::move(data), std::move(settings), options, SentenceModel<M>};
  Description& description = run.description;
  run.resolve_description(M::kName);
  description.config = write_settings(parse_config<M>(description));
  const auto make_initial_model = [&] {
    M model = build_model<M>(description);
    initialise(model, Random(run.settings.training.seed).fork(-1));
    if (!options.from.empty()) load_pretrained_weights(options.from, model, description);
    return model;
  };

  Trainer<M> trainer(make_initial_model(), run.settings.training);
  if constexpr (SentenceModel<M>)
    run.fit_short_clips([&](Index frames) { return trainer.model.steps_for(frames); });
  const SignTask task = run.make_task();
  const TrainingState state(trainer);
  run.restore_state(task, state);
  prepare(trainer.model);

  const std::function<Network()> make_network = [&] { return Network(trainer.model, description); };
  try {
    trainer.run(task, run.context,
                [&](const Progress& progress) { run.handle_step(progress, state, make_network); });
    if constexpr (!SentenceModel<M>) {
      if (run.settings.training.calibrate) {
        description.calibration =
            options.validation
                ? calibrate(make_network(), *options.validation, run.settings.augmentation, options.threads)
                : detail::calibrate_on_holdout(make_initial_model(), run);
      }
    }
  } catch (const DivergenceError& error) {
    run.rethrow_with_context(error);
  }
  if (run.should_save) run.save_result(to_file(trainer.model, description));
  return {std::move(trainer.model), std::move(description)};
}

#ifdef KINEGRAPH_COMPILED
extern template Network train<Isolated<float>>(Dataset, Settings, const TrainOptions&);
extern template Network train<Continuous<float>>(Dataset, Settings, const TrainOptions&);
extern template Network train<SlrNet<float>>(Dataset, Settings, const TrainOptions&);
extern template Network train<TwoStreamSlrNet<float>>(Dataset, Settings, const TrainOptions&);
extern template Network train<Cslr<float>>(Dataset, Settings, const TrainOptions&);
#endif

}  // namespace kinegraph
