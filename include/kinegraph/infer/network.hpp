#pragma once

#include "kinegraph/infer/network_class.hpp"
#include "kinegraph/io/model_file.hpp"
#include "kinegraph/models/catalogue.hpp"

namespace kinegraph {

template <class M>
Network::Network(M model, Description description)
    : Network(take_ownership(new M(std::move(model)), std::move(description))) {}

template <class M>
KINEGRAPH_COLD Network Network::take_ownership(M* model, Description&& description) {
  static_assert(Model<M>);
  std::shared_ptr<const void> owner(
      static_cast<const void*>(model), +[](const void* erased) { delete static_cast<const M*>(erased); });
  const Forward forward = [](const void* erased, Activation<float> x, Context& context) {
    return static_cast<const M*>(erased)->forward(std::move(x), context);
  };
  return {std::move(owner), forward, count_parameters(*model), SentenceModel<M>, std::move(description)};
}

template <class M>
KINEGRAPH_COLD Network Network::from_file(TensorFile& file, Description&& description, const Target& target) {
  complete_stored_config<M>(description);
  // NOLINTNEXTLINE(modernize-make-unique): constructing in place avoids compiling a move constructor
  std::unique_ptr<M> model(new M(build_model<M>(description, get_parameter_limit(file))));
  load_state_dict(file, *model, target);
  return take_ownership(model.release(), std::move(description));
}

template <class Models>
KINEGRAPH_COLD Network Network::load(const Path& path, const Target& target) {
  TensorFile file = read_safetensors(path);
  return with_error_context(path, [&] {
    Description description = parse_description(file);
    Network (*load_model)(TensorFile&, Description&&, const Target&) = nullptr;
    Models::select(description.architecture,
                   [&]<class M>(std::type_identity<M>) { load_model = from_file<M>; });
    return load_model(file, std::move(description), target);
  });
}

inline auto Network::logits(const ArrayView& array, Context& context) const {
  const Dimensions& shape = array.shape();
  const auto input = array.values();
  const Shape expected = get_input_shape(*description_);
  require(shape.size() == 4 && shape[2] == expected.joints && shape[3] == expected.channels && !input.empty(),
          "the shape is {}, expected [batch, frames, {}, {}]", format_shape(shape), expected.joints,
          expected.channels);
  require_in_range("the number of frames", shape[1], 1, kMaxFrames);
  require(all_finite(input), "the input contains NaN or infinity, which the bare network cannot take");
  const Shape batch = expected.with_clips(Clips::equal(context.arena, shape[0], shape[1]));
  Tensor<float> result;
  run(Activation<float>::borrow(batch, input.data()), context, [&](Index clip, Matrix<const float> y) {
    if (clip == 0)
      result = allocate_uninitialized<float>(for_sentences_ ? Dimensions{shape[0], y.rows, y.columns}
                                                            : Dimensions{shape[0], y.columns});
    std::copy_n(y.data, y.rows * y.columns, result.data() + clip * y.rows * y.columns);
  });
  return result;
}

#ifdef KINEGRAPH_COMPILED
extern template Network Network::load<BuiltInModels>(const Path&, const Target&);
extern template Network Network::load<AllModels>(const Path&, const Target&);
#endif

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/infer/network-inl.hpp"
#endif
