#pragma once

// A network gives a confident label to a clip that is upside down or stretched, or whose joints are in
// another order. So each clip's bones are compared with those of the training clips, under a Gaussian model.
// A clip is a mismatch if it is far from them, or if it fits them much better after a flip, a swap or a
// stretch.

#include <string>

#include "kinegraph/data/dataset.hpp"
#include "kinegraph/io/description.hpp"
#include "kinegraph/preprocess/bone_profile.hpp"

namespace kinegraph {
namespace detail {

struct InputTest {
  /// The training clips' own scores may raise the limit, but not lower it.
  double min_limit;
  const char* message;
};

inline constexpr const char* kSwappedAxes = "x and y seem to be swapped; state their directions with --axes";
/// A model stores a limit for each of these, in this order.
inline constexpr std::array<InputTest, 9> kInputTests{{
    {2, "the clip seems to be upside down; state its directions with --axes"},
    {2, kSwappedAxes},
    {2, kSwappedAxes},
    {1.3,
     "the clip seems narrower than the training clips; check its aspect ratio, --units and --frame-size"},
    {1.3, "the clip seems wider than the training clips; check its aspect ratio, --units and --frame-size"},
    {2, "the left and right hands seem to be exchanged; check the order of the points, and --layout"},
    {9, "the body's proportions are unlike the training clips'; check the order of the points, and --layout"},
    {3.5,
     "the hands' proportions are unlike the training clips'; check the order of the points, and --layout"},
    {1,
     "the clip's size is unlike the training clips', and the model does not normalise it; check its units"},
}};
inline constexpr std::size_t kTransformTestCount = 6, kHandProportionTest = 7;
using InputScores = std::array<double, kInputTests.size()>;

struct BoneFit {
  double length_cost = 0, cost = 0;  ///< mean squared z-scores, of the lengths and of all features
  double log_scale = 0;              ///< of the clip, relative to the training clips
};

/// Compares the bones of the hands, or the others, after `transform`. NaN if the clip has too few of them.
inline BoneFit fit_bones(std::span<const MeanBone> bones, const InputStatistics& model, bool in_hand,
                         const auto& transform) {
  constexpr double kMaxCost = 25;           // so that one badly tracked bone decides nothing
  std::vector<std::array<double, 6>> rows;  // for each feature, its difference from the mean, then its weight
  double weight_sum = 0;
  BoneFit fit;
  for (std::size_t i = 0; i < bones.size(); ++i) {
    if (bones[i].is_in_hand != in_hand || model.deviations[3 * i] == 0) continue;
    const BoneFeatures features = compute_bone_features(transform(bones[i]));
    if (std::isnan(features[0])) continue;
    auto& row = rows.emplace_back();
    for (std::size_t k = 0; k < 3; ++k) {
      row[k] = features[k] - model.means[3 * i + k];
      row[3 + k] = 1 / (model.deviations[3 * i + k] * model.deviations[3 * i + k]);
    }
    fit.log_scale += row[0] * row[3];
    weight_sum += row[3];
  }
  if (rows.size() < 3) return {kNaN, kNaN, kNaN};
  fit.log_scale /= weight_sum;
  for (auto& row : rows) {
    row[0] -= fit.log_scale;
    const auto compute_cost = [&](std::size_t k) {
      return std::min(row[k] * row[k] * row[3 + k], kMaxCost) / static_cast<double>(rows.size());
    };
    fit.length_cost += compute_cost(0);
    fit.cost += (compute_cost(0) + compute_cost(1) + compute_cost(2)) / 3;
  }
  return fit;
}

/// The score of each of `kInputTests`, or NaN where the clip offers no evidence.
inline InputScores compute_input_scores(const JointArray& joints, const Skeleton& skeleton,
                                        const InputStatistics& model) {
  constexpr double kCostFloor = 0.1;
  const auto bones = compute_mean_bones(joints, skeleton);
  require(model.means.size() == 3 * bones.size() && model.deviations.size() == model.means.size(),
          "the model's input_statistics do not match its skeleton");
  const BoneFit body = fit_bones(bones, model, false, std::identity{}),
                hands = fit_bones(bones, model, true, std::identity{});
  // A hand may point anywhere, so a body is better evidence of the axes.
  const bool has_only_hands = std::ranges::all_of(bones, &MeanBone::is_in_hand);
  const BoneFit& whole = has_only_hands ? hands : body;
  const auto compute_gain = [&](const auto& transform) {
    return (whole.cost + kCostFloor) / (fit_bones(bones, model, has_only_hands, transform).cost + kCostFloor);
  };
  const auto swap_axes = [](float sign) {
    return [sign](MeanBone bone) {
      return MeanBone{{bone.extent.y, bone.extent.x, bone.extent.z}, {0, sign * bone.vector.x}};
    };
  };
  const auto stretch = [](float factor) {
    return [factor](MeanBone bone) {
      return MeanBone{{factor * bone.extent.x, bone.extent.y, bone.extent.z}, bone.vector};
    };
  };
  const double crossed_cost =
      has_only_hands
          ? kNaN
          : fit_bones(compute_mean_bones(joints, skeleton, true), model, false, std::identity{}).cost;
  constexpr float kStretch = 1.7F;  // about that of fractions of a 16:9 image
  return {compute_gain([](MeanBone bone) { return MeanBone{bone.extent, bone.vector * -1}; }),
          compute_gain(swap_axes(1)),
          compute_gain(swap_axes(-1)),
          compute_gain(stretch(kStretch)),
          compute_gain(stretch(1 / kStretch)),
          (body.cost + kCostFloor) / (crossed_cost + kCostFloor),
          body.length_cost,
          hands.length_cost,
          std::abs(whole.log_scale)};
}

/// The mean and the deviation of each bone's features. Lengths are taken relative to each clip's size.
inline InputStatistics compute_bone_moments(const std::vector<std::vector<MeanBone>>& clips) {
  constexpr double kMinDeviation = 0.1;  // another signer or tracker differs by this much
  const std::size_t size = 3 * clips.front().size();
  InputStatistics result{std::vector(size, 0.0), std::vector(size, 1.0)};
  // The first pass finds the mean lengths, and with those the second finds each clip's size.
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<double> counts(size), sums(size), squares(size);
    for (const auto& bones : clips) {
      std::array<double, 2> log_scales{};
      for (int part = 0; part < 2 && pass > 0; ++part)
        log_scales[part] = fit_bones(bones, result, part == 1, std::identity{}).log_scale;
      for (std::size_t i = 0; i < bones.size(); ++i) {
        const BoneFeatures features = compute_bone_features(bones[i]);
        for (std::size_t k = 0; k < 3 && !std::isnan(features[0] + log_scales[bones[i].is_in_hand ? 1 : 0]);
             ++k) {
          const double value = features[k] - (k == 0 ? log_scales[bones[i].is_in_hand ? 1 : 0] : 0);
          counts[3 * i + k] += 1;
          sums[3 * i + k] += value;
          squares[3 * i + k] += value * value;
        }
      }
    }
    for (std::size_t k = 0; k < size; ++k) {
      const double mean = result.means[k] = counts[k] > 0 ? sums[k] / counts[k] : 0;
      // Few clips underestimate the variance.
      result.deviations[k] =
          counts[k] == 0 ? 0
                         : std::sqrt((squares[k] / counts[k] - mean * mean + kMinDeviation * kMinDeviation) *
                                     (1 + 5 / counts[k]));
    }
  }
  return result;
}

/// For each test, the scores of every `stride`-th clip, the highest first.
inline auto list_input_scores(const Dataset& data, Index stride, const InputStatistics& statistics) {
  std::array<std::vector<double>, kInputTests.size()> scores;
  for (Index i = 0; i < data.size(); i += stride) {
    const JointArray joints = data.examples[i].clip.load().joints;
    for (std::size_t test = 0; const double score : compute_input_scores(joints, data.skeleton, statistics))
      scores[test++].push_back(std::isnan(score) ? 0 : score);
  }
  for (auto& test_scores : scores) std::ranges::sort(test_scores, std::greater{});
  return scores;
}

}  // namespace detail

/// The statistics that a model stores of its training clips, or of an even sample of them.
inline InputStatistics compute_input_statistics(const Dataset& data) {
  constexpr Index kMaxClips = 2000;
  if (data.skeleton.graph.edges.empty() || data.size() == 0) return {};
  std::vector<std::vector<MeanBone>> clips;
  const Index stride = ceil_div(data.size(), kMaxClips);
  for (Index i = 0; i < data.size(); i += stride)
    clips.push_back(compute_mean_bones(data.examples[i].clip.load().joints, data.skeleton));
  InputStatistics statistics = detail::compute_bone_moments(clips);
  const auto scores = detail::list_input_scores(data, stride, statistics);
  // Each limit lies a margin above all but one in two hundred of the training clips.
  constexpr double kMargin = 1.1;
  // A hand takes many shapes and directions, and a few clips show only some of them.
  const double hand_margin = 1 + 5 / std::sqrt(static_cast<double>(clips.size()));
  const bool has_only_hands = std::ranges::all_of(clips.front(), &MeanBone::is_in_hand);
  for (std::size_t test = 0; test < scores.size(); ++test) {
    statistics.medians.push_back(scores[test][clips.size() / 2]);
    const double min_limit = detail::kInputTests[test].min_limit *
                             (has_only_hands || test == detail::kHandProportionTest ? hand_margin : 1);
    statistics.limits.push_back(std::max(min_limit, kMargin * scores[test][clips.size() / 200]));
  }
  return statistics;
}

/// Returns why `joints` are unlike the model's training clips, or nothing.
inline std::string find_input_mismatch(const JointArray& joints, const Description& model) {
  if (model.is_preprocessing_assumed)
    return "the weights do not show how their input was preprocessed; import them again, with a "
           "preprocessing section in --config";
  const InputStatistics& statistics = model.input_statistics;
  if (statistics.limits.empty() || joints.empty()) return {};
  const auto scores = detail::compute_input_scores(joints, model.skeleton, statistics);
  require(statistics.limits.size() == scores.size() && statistics.medians.size() == scores.size(),
          "the model's input_statistics have {} limits, expected {}", statistics.limits.size(),
          scores.size());
  const std::size_t test_count = scores.size() - (model.preprocessing.normalise ? 1 : 0);
  const char* message = "";
  double worst = 1;
  for (std::size_t test = 0; test < test_count; ++test) {
    if (const double excess = scores[test] / statistics.limits[test]; excess > worst)
      std::tie(worst, message) = std::pair(excess, detail::kInputTests[test].message);
  }
  return message;
}

/// The same for a data set. Over a quarter of its clips must be a mismatch, or else its median clip must fit
/// clearly better after a transform, which is the only evidence where a single clip may point anywhere.
inline std::string find_input_mismatch(const Dataset& data, const Description& model) {
  constexpr Index kMaxClips = 200, kMinClipsForMedian = 30;
  const Index stride = ceil_div(data.size(), kMaxClips), clip_count = ceil_div(data.size(), stride);
  std::map<std::string, Index> counts;
  for (Index i = 0; i < data.size(); i += stride)
    ++counts[find_input_mismatch(data.examples[i].clip.load().joints, model)];
  const Index mismatch_count = clip_count - std::exchange(counts[""], 0);
  if (4 * mismatch_count > clip_count && mismatch_count >= std::min<Index>(4, clip_count))
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;

  // A few words are not typical of the vocabulary.
  const InputStatistics& statistics = model.input_statistics;
  if (statistics.limits.empty() || clip_count < kMinClipsForMedian ||
      2 * data.vocabulary().size() < model.vocabulary.size())
    return {};
  const auto scores = detail::list_input_scores(data, stride, statistics);
  for (std::size_t test = 0; test < detail::kTransformTestCount; ++test) {
    if (scores[test][clip_count / 2] > std::max(1.15, 1.5 * statistics.medians[test]))
      return detail::kInputTests[test].message;
  }
  return {};
}

}  // namespace kinegraph
