#pragma once

#include "kinegraph/api/model_registry.hpp"
#include "kinegraph/io/import.hpp"
#include "kinegraph/train/train.hpp"

namespace kinegraph::api {
namespace detail {

template <Model M>
ModelType make_model_type() {
  using Traits = ModelTraits<M>;
  return {.name = M::kName,
          .for_sentences = SentenceModel<M>,
          .has_rgb_view = Traits::kHasRgbView,
          .rgb_variant = Traits::kRgbVariant,
          .defaults = default_settings<M>(),
          .paper_settings = make_paper_settings<M>(),
          .validate = [](const Description& description) { build_model<M>(description); },
          .complete_stored_config = complete_stored_config<M>,
          .create_untrained =
              [](const Description& description, Random random) {
                M model = build_model<M>(description);
                initialise(model, random);
                return to_file(model, description);
              },
          .import_state_dict =
              [](TensorFile state_dict, Description description) {
                const M model = import_weights<M>(std::move(state_dict), description);
                return to_file(model, description);
              },
          .train = train<M>,
          .make_training_step = [](TensorFile file) -> std::function<void(const Batch<float>&, Context&)> {
            Description description = parse_description(file);
            complete_stored_config<M>(description);
            M model = build_model<M>(description);
            load_state_dict(file, model);
            const auto trainer =
                std::make_shared<Trainer<M>>(std::move(model), Recipe{.optimiser = "sgd", .weight_decay = 0});
            return [trainer](const Batch<float>& batch, Context& context) {
              trainer->step(batch, {1e-3}, context);
            };
          }};
}

}  // namespace detail

KINEGRAPH_LINKAGE std::vector<std::string> list_model_names() { return AllModels::names(); }

KINEGRAPH_LINKAGE ModelType find_model_type(const std::string& name) {
  ModelType (*make)() = nullptr;
  AllModels::select(name, [&]<class M>(std::type_identity<M>) { make = detail::make_model_type<M>; });
  return make();
}

KINEGRAPH_LINKAGE ModelType get_default_model_type(bool for_sentences, bool with_rgb_view) {
  using detail::make_model_type;
  if (with_rgb_view)
    return for_sentences ? make_model_type<MultiView<float>>() : make_model_type<MultiViewSigns<float>>();
  return for_sentences ? make_model_type<Continuous<float>>() : make_model_type<Isolated<float>>();
}

KINEGRAPH_LINKAGE Network load_network(const Path& path, const Target& target) {
  return Network::load<AllModels>(path, target);
}

KINEGRAPH_LINKAGE Description load_description(const Path& path) {
  Description description = read_description(path);
  with_error_context(path,
                     [&] { find_model_type(description.architecture).complete_stored_config(description); });
  return description;
}

}  // namespace kinegraph::api
