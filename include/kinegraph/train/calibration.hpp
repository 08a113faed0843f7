#pragma once

// A network's probabilities do not match its accuracy: label smoothing lowers them, and overfitting raises
// them. So they are calibrated on held-out clips.

#include "kinegraph/data/augmentation.hpp"
#include "kinegraph/data/dataset.hpp"
#include "kinegraph/infer/decoding.hpp"
#include "kinegraph/infer/network.hpp"

namespace kinegraph {

/// Splits off the last quarter of each label's examples, which are the most likely to be from another day or
/// signer. A label's only example stays in `data`.
inline Dataset split_holdout(Dataset& data) {
  std::map<std::vector<std::string>, Index> example_counts, visited_counts;
  for (const Example& example : data.examples) ++example_counts[example.words];
  Dataset holdout{data.skeleton, {}};
  std::vector<Example> training_examples;
  for (Example& example : data.examples) {
    const bool is_training =
        visited_counts[example.words]++ < std::max<Index>(1, example_counts[example.words] * 3 / 4);
    (is_training ? training_examples : holdout.examples).push_back(std::move(example));
  }
  data.examples = std::move(training_examples);
  return holdout;
}

/// The temperature at which the mean confidence equals the accuracy. The accuracy is Laplace-smoothed,
/// (correct_count + 1) / (logits.size() + 2), since a small error-free sample is weak evidence.
inline double fit_temperature(const std::vector<std::vector<float>>& logits, Index correct_count) {
  const double expected = static_cast<double>(correct_count + 1) / static_cast<double>(logits.size() + 2);
  double low = 0.1, high = 10;
  while (high > 1.001 * low) {
    const double temperature = std::sqrt(low * high);
    double sum = 0;
    for (std::vector<float> p : logits) {
      kernels::softmax_row(p.data(), std::ssize(p), static_cast<float>(1 / temperature));
      sum += *std::ranges::max_element(p);
    }
    (sum > expected * static_cast<double>(logits.size()) ? low : high) = temperature;
  }
  return low;
}

/// `holdout` has single signs that `network` was not trained on. They are often by the same signers, so each
/// is also augmented at twice the strength of `augmentation`, to simulate an unseen signer.
inline Calibration calibrate(const Network& network, const Dataset& holdout, Augmentation augmentation,
                             int threads = get_default_thread_count()) {
  constexpr Index kVariants = 4, kMaxClips = 1000;
  augmentation.visit([](const char*, double& value) { value = std::min(2 * value, 1.0); });
  augmentation.crop = std::min(augmentation.crop, 0.45);
  const Description& model = network.description();
  const auto targets = holdout.targets(model.vocabulary);
  std::vector<std::vector<float>> logits;
  std::vector<float> correct_confidences;
  Context context{threads};
  for (Index i = 0; i < holdout.size(); i += ceil_div(holdout.size(), kMaxClips)) {
    const Sample clip = preprocess_clip(holdout.examples[i].clip.load(), model.skeleton, model.preprocessing);
    std::vector<Sample> variants;
    variants.reserve(kVariants);
    for (Index k = 0; k < kVariants; ++k) {
      variants.push_back(augment(clip, model.skeleton, model.preprocessing,
                                 k == 0 ? Augmentation::none() : augmentation, Random(i).fork(k)));
    }
    network.run(collate_batch(variants, model.skeleton, model.preprocessing, context), context,
                [&](Index, Matrix<const float> z) {
                  if (std::max_element(z.data, z.data + z.columns) - z.data == targets[i].front())
                    correct_confidences.push_back(compute_confidence(z));
                  logits.emplace_back(z.data, z.data + z.columns);
                });
  }

  // The rejection threshold is a low quantile of the correct predictions' confidences, augmented ones
  // included, capped at the midpoint between chance and 1.
  constexpr Index kQuantileDivisor = 8;
  std::ranges::sort(correct_confidences);
  const double max_threshold = (1 + 1 / static_cast<double>(network.description().vocabulary.size())) / 2;
  return {fit_temperature(logits, std::ssize(correct_confidences)),
          correct_confidences.empty()
              ? 0
              : std::min<double>(max_threshold,
                                 correct_confidences[correct_confidences.size() / kQuantileDivisor])};
}

}  // namespace kinegraph
