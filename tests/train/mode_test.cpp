// Training and evaluation modes, running statistics, generated examples and model traits.

#include "kinegraph/train/train.hpp"
#include "support.hpp"

namespace {

Activation<double> make_column(Context& context, const std::vector<double>& values) {
  auto x = context.make<double>({Clips::equal(context.arena, 1, std::ssize(values)), 1, 1});
  std::ranges::copy(values, x.data());
  return x;
}

/// One SGD step on {1, 2, 6}, whose mean is 3 and whose unbiased variance is 7.
template <Layer L>
L train_one_step(L layer) {
  Context context;
  Trainer trainer(std::move(layer), {.optimiser = "sgd"});
  trainer.step(
      {make_column(context, {1, 2, 6}), [](const Activation<double>& y) { return Loss<double>{0, y}; }},
      {.learning = 0.1, .statistics = 0.5}, context);
  CHECK((context.mode == Mode::automatic && context.batch_statistics == nullptr));
  return trainer.model;
}

struct NormWithoutBackward : BatchNorm<double> {
  using BatchNorm::BatchNorm;
  static Activation<double> backward(Activation<double> dy, Context& /*context*/, const Cache& /*cache*/,
                                     NormWithoutBackward& /*grad*/) {
    return dy;
  }
};

}  // namespace

TEST_CASE("training mode needs no cache, and evaluation mode allows one") {
  Context context;
  BatchNorm<double> norm(1);
  prepare(norm);
  const Dropout<double> dropout(0.5);
  const auto x = make_column(context, {1, 3, 1, 3, 1, 3, 1, 3});

  context.mode = Mode::training;
  CHECK(norm.forward(x, context)(0, 0) == doctest::Approx(-1).epsilon(1e-4));
  CHECK(compute_relative_error(dropout.forward(x, context).values(), x.values()) > 0.1);

  context.mode = Mode::evaluation;
  BatchNorm<double>::Cache norm_cache;
  Dropout<double>::Cache dropout_cache;
  CHECK(norm.forward(x, context, &norm_cache)(1, 0) == doctest::Approx(3).epsilon(1e-4));
  CHECK(compute_relative_error(dropout.forward(x, context, &dropout_cache).values(), x.values()) == 0);
}

TEST_CASE("in evaluation mode, a model with a cache computes and differentiates its inference function") {
  Context context{2};
  context.mode = Mode::evaluation;
  ContinuousConfig config;
  config.width = 8;
  config.joint_width = 4;
  Continuous<double> model({make_small_graph(), 2, 3}, config);
  const auto x = random_input(context, {9, 4}, 7, 2);
  const GradientReport report = check_gradients(model, x, context, 6);
  CHECK_MESSAGE(report.error < 1e-6, report.where);
  randomise_parameters(model);
  Continuous<double>::Cache cache;
  CHECK(compute_relative_error(model.forward(x, context, &cache).values(),
                               model.forward(x, context).values()) < 1e-12);
}

TEST_CASE("running statistics follow the forward pass, and are not part of the gradient") {
  const auto norm = train_one_step(BatchNorm<double>(1));
  CHECK((norm.running_mean[0] == doctest::Approx(1.5) && norm.running_var[0] == doctest::Approx(4)));
  CHECK(train_one_step(NormWithoutBackward(1)).running_var[0] == doctest::Approx(4));

  Context context;
  auto grad = norm;
  zero_gradients(grad);
  BatchNorm<double>::Cache cache;
  norm.backward(norm.forward(make_column(context, {1, 2, 6}), context, &cache), context, cache, grad);
  CHECK((grad.running_mean[0] == 0 && grad.running_var[0] == 0 && grad.weight[0] != 0));
}

TEST_CASE("a frozen batch norm keeps its running statistics, and still learns its scale") {
  BatchNorm<double> norm(1);
  norm.frozen = true;
  norm = train_one_step(norm);
  CHECK((norm.running_mean[0] == 0 && norm.running_var[0] == 1));
  CHECK(norm.weight[0] == doctest::Approx(1 - 0.1 * (1 + 4 + 36)).epsilon(1e-4));
}

namespace {

struct ModelWithoutTraits : Isolated<float> {
  static constexpr const char* kName = "multiview-of-a-user";
  using Isolated::Isolated;
};

struct ModelWithTraits : ModelWithoutTraits {
  using ModelWithoutTraits::ModelWithoutTraits;
  struct Traits : DefaultTraits {
    static void set_defaults(Settings& settings) { settings.training.batch = 3; }
  };
};

}  // namespace

TEST_CASE("a model's defaults come from its traits, and not from its name") {
  Settings expected = default_settings<Isolated<float>>();
  CHECK(write_settings(default_settings<ModelWithoutTraits>()) == write_settings(expected));
  expected.training.batch = 3;
  CHECK(write_settings(default_settings<ModelWithTraits>()) == write_settings(expected));
}
