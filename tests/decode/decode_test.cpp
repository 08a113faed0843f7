#include "decode/enumeration.hpp"
#include "kinegraph/decode/alignment.hpp"
#include "kinegraph/decode/beam_search.hpp"
#include "kinegraph/decode/greedy.hpp"
#include "kinegraph/decode/word_error_rate.hpp"

namespace {

std::vector<float> to_log_probabilities(std::vector<float> probabilities) {
  for (float& p : probabilities) p = std::log(p);
  return probabilities;
}

Matrix<const float> as_step_matrix(const std::vector<float>& values, Index classes) {
  return {values.data(), std::ssize(values) / classes, classes};
}

WordErrors count_word_errors(const std::vector<std::pair<Sentence, Sentence>>& corpus) {
  WordErrors errors;
  for (const auto& [reference, hypothesis] : corpus) errors.add(align_words(reference, hypothesis));
  return errors;
}

}  // namespace

TEST_CASE("both decoders collapse A, blank, A to two glosses") {
  const auto log_p = to_log_probabilities({0.1F, 0.9F, 0.9F, 0.1F, 0.1F, 0.9F});  // blank first
  CHECK(greedy_decode(as_step_matrix(log_p, 2)) == Labelling{1, 1});
  for (const Index width : {1, 2, 8})
    CHECK(beam_search(as_step_matrix(log_p, 2), {width}).front().labelling == Labelling{1, 1});
}

TEST_CASE("beam search sums paths that greedy decoding scores separately") {
  const auto log_p = to_log_probabilities({0.6F, 0.4F, 0.6F, 0.4F});
  CHECK(greedy_decode(as_step_matrix(log_p, 2)).empty());
  const auto best = beam_search(as_step_matrix(log_p, 2)).front();
  CHECK(best.labelling == Labelling{1});
  CHECK(std::exp(best.log_probability) == doctest::Approx(0.64));
}

TEST_CASE("a wide beam ranks every labelling exactly, and force_align finds each best path") {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const Index classes = 2 + trial % 3;
    const auto log_p = random_log_probabilities<float>(1 + trial % 5, classes, random);
    const auto steps = as_step_matrix(log_p, classes);
    auto exact = enumerate_paths(log_p, classes);
    const auto hypotheses = beam_search(steps, {1000});
    REQUIRE(hypotheses.size() == exact.size());
    double previous = 1;
    for (const auto& hypothesis : hypotheses) {
      const auto [sum, best] = exact[hypothesis.labelling];
      CHECK(std::abs(hypothesis.log_probability - std::log(sum)) < 1e-9);
      CHECK(exact[hypothesis.labelling].sum <= previous * (1 + 1e-12));
      previous = sum;

      // The aligned steps, padded with blanks, form the best path.
      const Alignment alignment = force_align(steps, hypothesis.labelling);
      std::vector<Index> path(steps.rows, kBlank);
      for (std::size_t i = 0; i < alignment.steps.size(); ++i) {
        std::fill_n(path.begin() + alignment.steps[i].begin, alignment.steps[i].size(),
                    hypothesis.labelling[i]);
      }
      double path_log_probability = 0;
      for (Index t = 0; t < steps.rows; ++t) path_log_probability += steps(t, path[t]);
      CHECK(std::abs(path_log_probability - std::log(best)) < 1e-9);
      CHECK(std::abs(alignment.log_probability - path_log_probability) < 1e-9);
    }
  }
}

TEST_CASE("a narrow beam returns no duplicate labelling and never overestimates a probability") {
  Random random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const auto log_p = random_log_probabilities<float>(7, 3, random);
    auto exact = enumerate_paths(log_p, 3);
    for (const auto& hypothesis : beam_search(as_step_matrix(log_p, 3), {3})) {
      CHECK(std::exp(hypothesis.log_probability) <= exact[hypothesis.labelling].sum * (1 + 1e-9));
      exact.erase(hypothesis.labelling);
    }
  }
}

TEST_CASE("NgramModel matches a worked example, and its probabilities sum to 1") {
  const NgramModel bigrams(count_ngrams({{1, 2}, {1, 2}, {1, 3}}, 2), 4);
  const double unigram = (2 + 4 * 0.25) / (9 + 4);  // 2 of 9 tokens, 4 types
  CHECK(std::exp(bigrams.log_probabilities(Labelling{1}, Labelling{2})[0]) ==
        doctest::Approx((2 + 2 * unigram) / (3 + 2)));
  const NgramModel trigrams(count_ngrams({{1, 2}, {1, 2, 2, 1}, {}, {3}}, 3), 5);
  for (const Labelling& history : std::vector<Labelling>{{}, {1}, {1, 2}, {4, 4}, {3, 1, 2}}) {
    double sum = 0;
    for (const double log_p : trigrams.log_probabilities(history, Labelling{0, 1, 2, 3, 4}))
      sum += std::exp(log_p);
    CHECK(sum == doctest::Approx(1));
  }
}

TEST_CASE("the gloss model breaks a near tie and adds exactly its weighted score") {
  const auto log_p = to_log_probabilities({0.02F, 0.94F, 0.02F, 0.02F, 0.02F, 0.02F, 0.46F, 0.5F});
  const NgramModel model(count_ngrams({{1, 2}, {1, 2}, {3}}, 2), 4);
  CHECK(beam_search(as_step_matrix(log_p, 4)).front().labelling == Labelling{1, 3});
  const auto best = beam_search(as_step_matrix(log_p, 4), {8, &model, 0.5}).front();
  CHECK(best.labelling == Labelling{1, 2});
  const auto prior = [&](const Labelling& history, Index next) {
    return model.log_probabilities(history, Labelling{next})[0];
  };
  CHECK(best.score - best.log_probability ==
        doctest::Approx(0.5 * (prior({}, 1) + prior({1}, 2) + prior({1, 2}, kBlank))));
}

TEST_CASE("adjacent glosses split the blank frames between them") {
  const auto frames = compute_gloss_spans({{{10, 11}, {15, 17}}}, 25, 100);
  CHECK(std::vector{frames[0].begin, frames[0].end, frames[1].begin, frames[1].end} ==
        std::vector<Index>{32, 52, 52, 76});
  CHECK(compute_gloss_spans({{{3, 4}}}, 25, 100)[0].size() == 100);
  const auto log_p = to_log_probabilities({0.5F, 0.5F, 0.5F, 0.5F});
  check_contains(capture_error_message([&] { force_align(as_step_matrix(log_p, 2), Labelling{1, 1}); }),
                 {"need 3 steps", "only 2"});
}

TEST_CASE("the word error rate is that of the corpus, not a mean over sentences") {
  const Sentence nine_words{"a", "b", "c", "d", "e", "f", "g", "h", "i"};
  CHECK(count_word_errors({{{"yes"}, {"no"}}, {nine_words, nine_words}}).rate() == doctest::Approx(0.1));
}

TEST_CASE("an empty reference counts its insertions") {
  const WordErrors errors =
      count_word_errors({{{}, {"x", "y"}}, {{"a", "b", "c", "d"}, {"a", "b", "c", "d"}}});
  CHECK(errors.insertions == 2);
  CHECK(errors.rate() == 0.5);
  CHECK(count_word_errors({{{}, {"x", "y"}}}).rate() == 2);
  CHECK(count_word_errors({{{}, {}}}).rate() == 0);
}

TEST_CASE("word alignment prefers a match between gaps to two substitutions") {
  CHECK(align_words({"a", "b"}, {"b", "c"}) == std::vector{Edit::deletion, Edit::match, Edit::insertion});
  CHECK(align_words({"a", "b"}, {"c", "b"}) == std::vector{Edit::substitution, Edit::match});
  CHECK(count_word_errors({{{"a", "b"}, {}}}).deletions == 2);
}

TEST_CASE("banded alignment of a long sentence equals unbanded alignment") {
  constexpr Index kGlosses = 400, kClasses = 6, kStepsPerGloss = 4, kSteps = kGlosses * kStepsPerGloss;
  Random random(1);
  Labelling sentence(kGlosses);
  std::vector<float> log_p(kSteps * kClasses);
  for (float& value : log_p) value = static_cast<float>(random.uniform(-9, -3));
  for (Index t = 0; t < kSteps; ++t) {
    const bool emits_gloss = t % kStepsPerGloss == 1;
    if (emits_gloss) sentence[t / kStepsPerGloss] = 1 + random.uniform_index(kClasses - 1);
    log_p[t * kClasses + (emits_gloss ? sentence[t / kStepsPerGloss] : kBlank)] = -0.1F;
  }
  const Matrix<const float> matrix{log_p.data(), kSteps, kClasses};
  const Alignment banded = force_align(matrix, sentence);
  CHECK(banded.log_probability == force_align(matrix, sentence, 2 * kGlosses + 1).log_probability);
  for (Index i = 0; i < kGlosses; ++i) CHECK(banded.steps[i].begin == i * kStepsPerGloss + 1);

  // With the minimum step count, the band must advance regardless of the probabilities.
  const Alignment tight = force_align(matrix.slice_rows({0, count_required_steps(sentence)}), sentence);
  CHECK(tight.steps.back().end == count_required_steps(sentence));
}
