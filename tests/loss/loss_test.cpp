#include "decode/enumeration.hpp"
#include "kinegraph/loss/cross_entropy.hpp"
#include "kinegraph/loss/ctc.hpp"

namespace {

double compute_gradient_error(const Activation<double>& logits, const auto& compute_loss) {
  GradientReport report;
  const auto gradient = compute_loss().gradient;
  check_gradient_values(
      "logits", logits.values(), gradient.values(), [&] { return compute_loss().value; }, report,
      logits.size());
  return report.error;
}

}  // namespace

TEST_CASE("cross-entropy matches a worked example and the numerical gradient") {
  Context context;
  const auto two_class_logits = random_input(context, {1}, 1, 2);
  two_class_logits(0, 0) = 1000;
  two_class_logits(0, 1) = 1000 + std::log(3);
  CHECK(cross_entropy(two_class_logits, std::vector<Index>{1}, context).value ==
        doctest::Approx(-std::log(0.75)));
  CHECK(cross_entropy(two_class_logits, std::vector<Index>{1}, context, 0.2).value ==
        doctest::Approx(-0.9 * std::log(0.75) - 0.1 * std::log(0.25)));
  check_contains(
      capture_error_message([&] { cross_entropy(two_class_logits, std::vector<Index>{2}, context); }),
      {"label is 2"});

  const auto logits = random_input(context, {1, 1, 1}, 1, 21);
  CHECK(compute_gradient_error(logits, [&] {
          return cross_entropy(logits, std::vector<Index>{0, 20, 7}, context, 0.1);
        }) < 1e-8);
}

TEST_CASE("CTC loss and gradient match brute-force path enumeration") {
  Random random(1);
  Context context;
  for (int trial = 0; trial < 12; ++trial) {
    const Index steps = 1 + trial % 5, classes = 2 + trial % 3;
    const auto logits = random_input(context, {steps}, 1, classes, random.fork(trial));
    const auto enumerate_labellings = [&] {
      auto log_p = copy_to_vector(logits.values());
      std::vector<double> scratch(classes);
      for (Index t = 0; t < steps; ++t)
        kernels::log_softmax_row(&log_p[t * classes], classes, scratch.data());
      return enumerate_paths(log_p, classes);
    };
    for (const auto& entry : enumerate_labellings()) {
      const Labelling& target = entry.first;
      const auto compute_brute_force_loss = [&] {
        return -std::log(enumerate_labellings()[target].sum) /
               std::max<double>(1, static_cast<double>(target.size()));
      };
      const auto loss = ctc(logits, std::vector<Labelling>{target}, context);
      CHECK(std::abs(loss.value - compute_brute_force_loss()) < 1e-12);
      GradientReport report;
      check_gradient_values("logits", logits.values(), loss.gradient.values(), compute_brute_force_loss,
                            report, 2);
      CHECK(report.error < 1e-8);
    }
  }
}

TEST_CASE("CTC handles a ragged batch, and a clip whose probabilities would underflow") {
  Context context;
  const auto logits = random_input(context, {9, 4, 1}, 1, 5);
  const std::vector<Labelling> targets{{1, 1, 4, 2}, {}, {3}};
  CHECK(compute_gradient_error(logits, [&] { return ctc(logits, targets, context); }) < 1e-8);
  const auto loss =
      ctc(random_input<float>(context, {3000}, 1, 50), std::vector<Labelling>{{1, 2, 3}}, context);
  CHECK(loss.value > 1000);
  CHECK(std::isfinite(loss.value));
  CHECK(all_finite(loss.gradient.values()));
}

TEST_CASE("a CTC target too long for its clip is reported and does not affect the other clips") {
  Context context;
  const auto logits = random_input(context, {6, 2}, 1, 4);
  const auto loss =
      ctc(logits, std::vector<Labelling>{{1, 2}, {3, 3}}, context);  // a repeat needs three steps
  CHECK(loss.skipped_clips == std::vector<Index>{1});
  const auto single_clip_loss =
      ctc(random_input(context, {6}, 1, 4), std::vector<Labelling>{{1, 2}}, context);
  CHECK(loss.value == doctest::Approx(single_clip_loss.value / 2));
  for (Index i = 0; i < logits.size(); ++i)
    CHECK(loss.gradient.data()[i] == (i < 24 ? single_clip_loss.gradient.data()[i] / 2 : 0));
}

TEST_CASE("kNoClass uses a uniform target distribution") {
  Context context;
  const auto logits = random_input(context, {1}, 1, 2);
  logits(0, 0) = std::log(3.0);
  logits(0, 1) = 0;
  const auto loss = cross_entropy(logits, std::vector<std::optional<Index>>(1), context, 0.1);
  CHECK(loss.value == doctest::Approx(-(std::log(0.75) + std::log(0.25)) / 2));
  CHECK(loss.gradient(0, 0) == doctest::Approx(0.25));
}

TEST_CASE("cross_entropy_at ignores unselected rows") {
  Context context;
  const auto logits = random_input(context, {6}, 1, 4);
  const std::vector<Index> rows{4, 1}, labels{0, 3};
  const auto loss = [&] { return cross_entropy_at(logits, rows, labels, context); };
  double expected = 0;
  for (const int i : {0, 1}) {
    double sum = 0;
    for (Index c = 0; c < 4; ++c) sum += std::exp(logits(rows[i], c));
    expected += (std::log(sum) - logits(rows[i], labels[i])) / 2;
  }
  CHECK(loss().value == doctest::Approx(expected));
  GradientReport report;
  check_gradient_values(
      "logits", logits.values(), loss().gradient.values(), [&] { return loss().value; }, report);
  CHECK(report.error < 1e-6);
}
