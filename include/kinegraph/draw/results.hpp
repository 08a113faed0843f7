#pragma once

// Plots of training curves and confusion matrices.

#include <ranges>

#include "kinegraph/draw/heat_map.hpp"
#include "kinegraph/infer/evaluate.hpp"

namespace kinegraph::draw {

inline void draw_curve(Svg& svg, Point corner, const std::string& title, const std::vector<double>& values,
                       const char* colour) {
  const Point size(340, 220);
  const double max_value = std::max(*std::ranges::max_element(values), 1e-6);
  const double magnitude = std::pow(10, std::floor(std::log10(max_value / 2))),
               tick_step = magnitude * (max_value / magnitude > 10  ? 5
                                        : max_value / magnitude > 5 ? 2
                                                                    : 1);
  const Index tick_count = std::lround(std::ceil(max_value / tick_step)), last_epoch = std::ssize(values) - 1;
  const auto to_pixel = [&](Index epoch, double value) {
    return corner +
           Point(size.x * static_cast<float>(epoch) / static_cast<float>(std::max<Index>(last_epoch, 1)),
                 size.y * static_cast<float>(1 - value / tick_step / static_cast<double>(tick_count)));
  };
  svg.draw_text(corner + Point(0, -10),
                std::format("{}; at the end {}", title, HeatMap::format_number(values.back())));
  for (Index i = 0; i <= tick_count; ++i) {
    const Point left = to_pixel(0, tick_step * static_cast<double>(i));
    svg.draw_polyline({left, left + Point(size.x, 0)}, kGridColour, 1);
    svg.draw_text(left + Point(-6, 4), std::format("{:g}", tick_step * static_cast<double>(i)),
                  Svg::Anchor::end, 10);
  }
  for (const Index epoch : std::set{Index{0}, last_epoch / 2, last_epoch})
    svg.draw_text(to_pixel(epoch, 0) + Point(0, 14), std::to_string(epoch + 1), Svg::Anchor::middle, 10);
  svg.draw_text(corner + Point(size.x / 2, size.y + 30), "epoch", Svg::Anchor::middle);
  std::vector<Point> points;
  for (Index epoch = 0; epoch <= last_epoch; ++epoch) points.push_back(to_pixel(epoch, values[epoch]));
  svg.draw_polyline(points, colour, 2);
  svg.draw_circle(points.back(), 3, colour);
}

inline std::string training_curves(History history) {
  require(!history.loss.empty(), "the model has no training history, so it has no training curves");
  Svg svg("Training");
  draw_curve(svg, {50, 66}, "Loss", history.loss, kBlue);
  for (double& error : history.validation) error *= 100;
  if (!history.validation.empty())
    draw_curve(svg, {450, 66}, "Validation error, %", history.validation, kOrange);
  return svg.finish();
}

/// Renders a confusion matrix: rows are reference words, columns predictions. A large vocabulary is limited
/// to the words with the most errors.
inline std::string confusion(const Score& score) {
  constexpr std::size_t kMaxWords = 56;
  std::map<std::string, Index> errors, indices;
  for (const auto& [words, count] : score.confusions) {
    for (const std::string& word : {words.first, words.second})
      errors[word] += words.first == words.second ? 0 : count;
  }
  auto names = errors | std::views::keys | std::ranges::to<std::vector>();
  std::ranges::stable_sort(names, std::greater{}, [&](const std::string& name) { return errors[name]; });
  names.resize(std::min(names.size(), kMaxWords));
  std::ranges::sort(names);
  for (Index i = 0; i < std::ssize(names); ++i) indices[names[i]] = i;

  Eigen::MatrixXd counts = Eigen::MatrixXd::Zero(std::ssize(names), std::ssize(names));
  for (const auto& [words, count] : score.confusions) {
    if (indices.contains(words.first) && indices.contains(words.second))
      counts(indices[words.first], indices[words.second]) = static_cast<double>(count);
  }
  if (indices.contains("")) names[0] = "(none)";  // a deletion or an insertion
  return heat_maps(std::format("Confusions in {} clips{}", score.clips,
                               errors.size() > kMaxWords
                                   ? std::format(": the worst {} of {} words", kMaxWords, errors.size())
                                   : ""),
                   {{"rows are the truth, columns the answers", counts, names, names}});
}

}  // namespace kinegraph::draw
