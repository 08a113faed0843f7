#pragma once

// The order of unnamed points. Each layout of the right size is tried, and anatomy decides.

#include <set>

#include "kinegraph/core/array_view.hpp"
#include "kinegraph/keypoints/detections.hpp"
#include "kinegraph/keypoints/layout_plausibility.hpp"
#include "kinegraph/keypoints/source_format.hpp"

namespace kinegraph {
namespace detail {

struct LayoutCandidate {
  const Layout* layout;
  Index body_width, width;
  LayoutFit fit{};

  Arrangement get_arrangement() const { return {layout->name, layout->points(), body_width, width}; }
};

inline Index get_dimension_count(const Layout& layout) {
  return layout.body_skeleton != nullptr ? layout.body_skeleton->dimensions : 2;
}

/// Adds each way in which `shape`, [rows, points, channels] or [rows, values], matches `layout`.
inline void add_candidates(const Dimensions& shape, const Layout& layout, Index dimensions,
                           std::vector<LayoutCandidate>& candidates) {
  for (Index width = dimensions; width <= 4; ++width) {
    if (shape.size() == 3 ? shape[1] == layout.points() && shape[2] == width
                          : shape[1] == layout.points() * width)
      candidates.push_back({&layout, width, width});
  }
  const Index body = layout.body.size();
  if (shape.size() == 2 && body > 0 && body < layout.points() && shape[1] == 3 * layout.points() + body)
    candidates.push_back({&layout, 4, 3});
}

/// Counts the values of a row that are neither NaN, zero nor a repetition, as those of a lost point are.
inline Index count_informative_values(Matrix<const float> values, Index row) {
  Index count = 0;
  for (Index k = 1; k < values.columns; ++k)
    count += std::islessgreater(values(row, k), 0.0F) && values(row, k) != values(row, k - 1) ? 1 : 0;
  return count;
}

/// Up to `sample_count` rows from all over the clip, preferring those in which the hands are detected. Empty
/// rows at either end do not change the choice.
inline std::vector<Index> choose_sample_rows(Matrix<const float> values, Index sample_count) {
  constexpr Index kProbesPerSample = 4;
  Range range{0, values.rows};
  while (range.size() > 1 && count_informative_values(values, range.begin) == 0) ++range.begin;
  while (range.size() > 1 && count_informative_values(values, range.end - 1) == 0) --range.end;
  const Index probe_count = std::min(range.size(), sample_count * kProbesPerSample);
  std::vector<Index> rows(std::min(probe_count, sample_count)), counts(rows.size(), -1);
  for (Index probe = 0; probe < probe_count; ++probe) {
    const Index row = range.begin + probe * range.size() / probe_count,
                sample = probe * std::ssize(rows) / probe_count;
    if (const Index count = count_informative_values(values, row); count > counts[sample])
      std::tie(rows[sample], counts[sample]) = std::pair(row, count);
  }
  return rows;
}

/// The marker of lost points is not known yet, but nearly every marker has x equal to y.
inline void remove_likely_markers(std::span<Keypoint> keypoints) {
  for (Keypoint& keypoint : keypoints) {
    if (!std::islessgreater(keypoint.point.x, keypoint.point.y)) keypoint = {};
  }
}

/// A body without eyes offers too little to `compute_layout_fit`, so all of its bones are judged.
inline bool has_plausible_bones(Matrix<const float> values, std::span<const Index> rows,
                                const LayoutCandidate& candidate) {
  constexpr float kMaxBoneRatio = 0.72F;
  const Skeleton* body = candidate.layout->body_skeleton;
  if (body == nullptr || std::ranges::contains(candidate.layout->slots, slot::kEyes)) return true;
  const PointGatherer gatherer(make_slot_range(body->joints(), 0), candidate.width, candidate.width,
                               body->dimensions);
  std::vector<Keypoint> points(body->joints());
  std::vector<float> ratios;
  PointCounts counts;
  for (const Index row : rows) {
    std::ranges::fill(points, Keypoint{});
    gatherer.gather_row(values, row, points.data(), counts);
    remove_likely_markers(points);
    ratios.push_back(compute_bone_ratio(points, body->graph.edges));
  }
  return compute_median(std::move(ratios)) < kMaxBoneRatio;
}

inline LayoutFit fit_candidate(Matrix<const float> values, std::span<const Index> rows,
                               const LayoutCandidate& candidate) {
  const PointGatherer gatherer(*candidate.layout, candidate.body_width, candidate.width,
                               get_dimension_count(*candidate.layout));
  std::vector<PoseKeypoints> poses(rows.size());
  PointCounts counts;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    gatherer.gather_row(values, rows[i], poses[i].data(), counts);
    remove_likely_markers(poses[i]);
    // A hand that the tracker doubts may be anywhere.
    const auto is_doubtful = [](const Keypoint& k) {
      return k.confidence > 0 && k.confidence < kMinConfidence;
    };
    if (candidate.body_width > 2 &&
        std::ranges::any_of(poses[i], [](const Keypoint& k) { return k.confidence > 0.5F; }))
      std::ranges::replace_if(poses[i], is_doubtful, Keypoint{});
  }
  LayoutFit fit = compute_layout_fit(poses);
  fit.is_plausible = fit.is_plausible && has_plausible_bones(values, rows, candidate);
  return fit;
}

inline constexpr float kMinImprovement = 0.15F;

/// Whether no other layout is likely to be better: each hand is in order, and at its own wrist.
inline bool is_convincing(const LayoutCandidate& candidate) {
  constexpr float kUsualWristOffset = 0.15F;  // in shoulder widths
  const bool has_body_wrists = std::ranges::contains(candidate.layout->slots, slot::kWrists);
  return candidate.fit.is_plausible &&
         candidate.fit.error < kMinImprovement + (has_body_wrists ? kUsualWristOffset : kDetachedHandError);
}

inline bool is_clearly_better(const LayoutCandidate& later, const LayoutCandidate& earlier) {
  // One row may be 42 points of two channels or 21 of four, and errors of different points compare poorly.
  const bool has_same_points = later.layout->points() == earlier.layout->points();
  if (!earlier.fit.is_plausible && (earlier.layout->body.size() > 0 || !has_same_points)) return true;
  return later.fit.error < (has_same_points ? earlier.fit.error - kMinImprovement : earlier.fit.error / 2);
}

/// Fits candidates to a sample of the rows, until one is convincing. A later one must be clearly better than
/// an earlier one. With `has_default`, the first need not be plausible. Returns null if there is none.
inline const LayoutCandidate* find_best_candidate(Matrix<const float> values, Index sample_count,
                                                  std::span<LayoutCandidate> candidates, bool has_default) {
  const auto rows = choose_sample_rows(values, sample_count);
  const LayoutCandidate* best = nullptr;
  for (LayoutCandidate& candidate : candidates) {
    candidate.fit = fit_candidate(values, rows, candidate);
    const bool is_better = best == nullptr || is_clearly_better(candidate, *best);
    if ((candidate.fit.is_plausible && is_better) || (best == nullptr && has_default)) best = &candidate;
    if (best != nullptr && is_convincing(*best)) break;
  }
  return best;
}

[[noreturn]] inline void reject_shape(const Dimensions& shape, const std::string& stated,
                                      std::span<const LayoutCandidate> matches) {
  std::set<std::string> matching_names;
  for (const LayoutCandidate& match : matches) matching_names.insert(match.layout->name);
  require(matches.empty() || !stated.empty(),
          "the shape is {}, and no layout of that size gives a plausible body or hand; select one with "
          "--layout ({}), or describe the points with --skeleton",
          format_shape(shape), join(matching_names));
  std::set<Index> sizes;
  std::vector<std::string> choices;
  for (const Layout& layout : get_layouts()) {
    if ((stated.empty() || layout.name == stated) && sizes.insert(layout.points()).second)
      choices.push_back(std::format("{} ({})", layout.points(), layout.name));
  }
  require(!choices.empty(), "there is no layout {}{}{}", stated,
          matches.empty() ? "" : "; this shape can be ", join(matching_names));
  fail("the array has {}{}, expected {}{}{}", shape[1], shape.size() == 3 ? " joints" : " values a frame",
       shape.size() == 3 ? "" : "2 to 4 for each point of ", join(choices),
       stated.empty() ? "; describe other points with --skeleton" : "");
}

}  // namespace detail

/// Chooses the layout of `array`. The `preferred` layout is kept unless another is clearly better.
inline Finding<Arrangement> infer_layout(const ArrayView& array, const std::string& stated,
                                         const std::string& preferred) {
  constexpr Index kQuickSampleCount = 3, kFullSampleCount = 31;
  std::vector<detail::LayoutCandidate> candidates;
  for (const Layout& layout : get_layouts())
    detail::add_candidates(array.shape(), layout, detail::get_dimension_count(layout), candidates);
  for (const auto& candidate : candidates) {
    if (candidate.layout->name == stated) return {candidate.get_arrangement(), kStatedByUser};
  }
  if (candidates.empty() || !stated.empty()) detail::reject_shape(array.shape(), stated, candidates);
  std::ranges::stable_partition(candidates,
                                [&](const auto& candidate) { return candidate.layout->name == preferred; });

  // The first candidate of a size that is a layout's by definition needs no evidence, only no better rival.
  const auto& first = candidates.front();
  const bool is_default =
      first.layout->name == preferred || (first.layout->is_default_for_count && array.shape().size() == 3);
  const auto* best = detail::find_best_candidate(array.rows(), kQuickSampleCount, candidates, is_default);
  // A few frames may all be badly tracked, so they can confirm the first candidate, but not overrule it.
  if (best != &first || !detail::is_convincing(first)) {
    auto finalists = std::span(candidates);
    if (best != nullptr && best->fit.is_plausible) {
      const auto rest = std::ranges::stable_partition(
          finalists.subspan(1), [](const auto& candidate) { return candidate.fit.is_plausible; });
      finalists = finalists.first(finalists.size() - rest.size());
    }
    best = detail::find_best_candidate(array.rows(), kFullSampleCount, finalists, is_default);
  }
  // The order of points that all coincide makes no difference.
  if (best == nullptr && std::ranges::all_of(candidates, [](const auto& c) { return c.fit.is_collapsed; }))
    best = &first;
  if (best == nullptr) detail::reject_shape(array.shape(), stated, candidates);
  if (best->fit.is_plausible)
    return {best->get_arrangement(), candidates.size() == 1
                                         ? "the only layout of this size, and anatomically plausible"
                                         : "anatomically the most plausible layout of this size"};
  return {best->get_arrangement(),
          "the usual layout of this size, although the points are not anatomically plausible", 0};
}

}  // namespace kinegraph
