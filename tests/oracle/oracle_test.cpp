// Compares with the PyTorch results saved by record.py: logits, gradients, and ten training steps.
//
// Gradients and weights are compared in double. In float, a ReLU input that rounds to the opposite sign
// changes a gradient by far more than rounding error. So float is checked against the logits and losses here,
// and against the double gradients in layers/checks.hpp.

#include <cstdlib>

#include "kinegraph/train/train.hpp"
#include "support.hpp"

namespace {

const char* get_oracle_directory() {
  return std::getenv("KINEGRAPH_ORACLE");  // NOLINT(concurrency-mt-unsafe)
}

template <Model M>
void check_against_recording(const TensorFile& file) {
  using T = typename M::Scalar;
  constexpr bool kIsDouble = std::is_same_v<T, double>;
  constexpr double kTolerance = kIsDouble ? 2e-7 : 1e-4;  // expected values are loaded as float
  const auto get_expected = [&](const std::string& key) { return as_span(file.tensors.at(key)); };
  typename M::Config config;
  Recipe recipe;
  read_settings(parse_json(file.metadata.at("config")), config, "config");
  read_settings(parse_json(file.metadata.at("recipe")), recipe, "recipe");
  M model({slr52().graph, 2, 5}, config);
  for_each_parameter(model, [&](const std::string& key, Parameter<T>& parameter) {
    REQUIRE(get_dimensions(parameter.value) == get_dimensions(file.tensors.at("start." + key)));
    std::copy_n(get_expected("start." + key).data(), parameter.size(), parameter.data());
  });
  prepare(model);

  Context context;
  const Batch<T> batch{random_input<T>(context, {27, 27, 27}, 52, 2),
                       [&](const Activation<T>& logits) -> Loss<T> {
                         if (SentenceModel<M>)
                           return ctc(logits, std::vector<Labelling>{{1, 2, 2}, {4}, {3, 1}}, context);
                         return cross_entropy(logits, std::vector<Index>{3, 0, 1}, context, 0.1);
                       }};
  std::copy_n(get_expected("x").data(), batch.input.size(), batch.input.data());
  CHECK(compute_relative_error(model.forward(batch.input, context).values(), get_expected("logits")) <
        kTolerance);

  Trainer<M> trainer(model, recipe);
  std::vector<double> losses(10);
  for (double& loss : losses) loss = trainer.step(batch, {recipe.learning_rate}, context);
  CHECK(compute_relative_error(losses, get_expected("losses")) < kTolerance);
  if (!kIsDouble) return;
  for_each_parameter(trainer.model, [&](const std::string& key, const Parameter<T>& parameter) {
    CHECK_MESSAGE(compute_relative_error(as_span(parameter.value), get_expected("end." + key)) < kTolerance,
                  key);
  });

  M gradient = model;
  zero_gradients(gradient);
  typename M::Cache cache;
  model.backward(batch.loss(model.forward(batch.input, context, &cache)).gradient, context, cache, gradient);
  for_each_parameter(gradient, [&](const std::string& key, const Parameter<T>& parameter) {
    if (parameter.kind == Kind::buffer) return;
    CHECK_MESSAGE(
        compute_relative_error(as_span(parameter.value), get_expected("gradient." + key)) < kTolerance, key);
  });
}

template <template <class...> class M>
void check_both_precisions(const std::string& name) {
  INFO(name);
  const TensorFile file = read_safetensors(Path(get_oracle_directory()) / name);
  check_against_recording<M<double>>(file);
  for_each_isa([&] { check_against_recording<M<float>>(file); });
}

}  // namespace

TEST_CASE("every model matches PyTorch" * doctest::skip(get_oracle_directory() == nullptr)) {
  check_both_precisions<SlrNet>("slrnet");
  check_both_precisions<TwoStreamSlrNet>("slrnet-2s");
  check_both_precisions<Isolated>("isolated-adamw");
  check_both_precisions<Isolated>("isolated-adam");
  check_both_precisions<Continuous>("continuous");
  check_both_precisions<Cslr>("cslr");
}
