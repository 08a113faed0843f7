#pragma once

#include <Eigen/Core>

#include "kinegraph/core/matrix.hpp"
#include "kinegraph/draw/svg.hpp"

namespace kinegraph::draw {

template <class T>
Eigen::MatrixXd copied(Matrix<T> values) {
  Eigen::MatrixXd result(values.rows, values.columns);
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.columns; ++j) result(i, j) = values(i, j);
  }
  return result;
}

/// Draws a matrix as shaded cells, with the values printed if they fit.
struct HeatMap {
  std::string title;
  Eigen::MatrixXd values;
  std::vector<std::string> rows{}, columns{};  ///< labels; default: indices
  Point size{0, 0};                            ///< in pixels; default: derived from the shape
  bool scale_from_minimum = false;             ///< white is the minimum value instead of zero

  Point cell() const {
    const float side =
        std::clamp(560 / static_cast<float>(std::max(values.rows(), values.cols())), 1.0F, 44.0F);
    return size.x > 0
               ? Point(size.x / static_cast<float>(values.cols()), size.y / static_cast<float>(values.rows()))
               : Point(side, side);
  }

  /// `corner` is the title's top-left corner. Returns the grid's, which is at least `margin` further right.
  Point draw(Svg& svg, Point corner, float margin = 20) const {
    require(values.size() > 0, "an empty matrix cannot be drawn");
    const Point step = cell();
    const auto get_label = [](const std::vector<std::string>& names, Index i) {
      return names.empty() ? std::to_string(i) : truncate_label(names[i]);
    };
    const Index row_label_stride = std::lround(std::ceil(10 / step.y));
    for (Index i = 0; i < values.rows(); i += row_label_stride)
      margin = std::max(margin, Svg::estimate_text_width(get_label(rows, i), 10) + 6);
    const Point origin = corner + Point(margin, 22);
    const auto get_cell_corner = [&](Index row, Index column) {
      return origin + Point(step.x * static_cast<float>(column), step.y * static_cast<float>(row));
    };

    const double low = scale_from_minimum ? values.minCoeff() : 0, high = values.cwiseAbs().maxCoeff();
    const auto fits_in_cell = [&](double value) {
      return Svg::estimate_text_width(format_number(value), 11) + 4 <= step.x;
    };
    const bool show_values =
        step.y >= 16 && std::ranges::all_of(std::span(values.data(), values.size()), fits_in_cell);
    svg.draw_text(
        corner + Point(margin, 14),
        show_values ? title : std::format("{} ({} to {})", title, format_number(low), format_number(high)));
    for (Index i = 0; i < values.rows(); ++i) {
      for (Index j = 0; j < values.cols(); ++j) {
        const double level = high > low ? std::abs(values(i, j) - low) / (high - low) : 0;
        if (level > 0.004) svg.draw_rect(get_cell_corner(i, j), step, get_heat_colour(0.08 + 0.92 * level));
        if (show_values && std::abs(values(i, j)) >= 0.005)
          svg.draw_text(get_cell_corner(i, j) + step / 2 + Point(0, 4), format_number(values(i, j)),
                        Svg::Anchor::middle, 11, level > 0.5 ? "white" : kTextColour);
      }
      if (i % row_label_stride == 0)
        svg.draw_text(get_cell_corner(i, 0) + Point(-4, step.y / 2 + 3), get_label(rows, i), Svg::Anchor::end,
                      10);
    }
    svg.draw_rect(origin, get_cell_corner(values.rows(), values.cols()) - origin, "none", "#888");
    const bool vertical = std::ranges::any_of(
        columns, [&](const auto& label) { return Svg::estimate_text_width(label, 10) > step.x; });
    for (Index j = 0; j < values.cols();
         j += std::lround(std::ceil((columns.empty() ? 30.0F : 10.0F) / step.x))) {
      const Point label_position =
          get_cell_corner(values.rows(), j) + Point(step.x / 2, 0) + (vertical ? Point(3, 4) : Point(0, 12));
      svg.draw_text(label_position, get_label(columns, j), vertical ? Svg::Anchor::end : Svg::Anchor::middle,
                    10, kTextColour, vertical);
    }
    return origin;
  }

  static std::string format_number(double value) {
    return std::format("{:g}",
                       std::abs(value) < 100 ? std::round(100 * value) / 100 + 0.0 : std::round(value));
  }

  static std::string truncate_label(std::string label) {
    if (count_code_points(label) <= 24) return label;
    std::size_t end = 0;
    while (count_code_points(std::string_view(label).substr(0, end + 1)) <= 23) ++end;
    return label.substr(0, end) + "…";
  }
};

/// Renders `maps` from left to right in one SVG document.
inline std::string heat_maps(const std::string& title, const std::vector<HeatMap>& maps) {
  Svg svg(title);
  float left = 16;
  for (const HeatMap& map : maps) {
    const Point origin = map.draw(svg, {left, 40});
    left =
        origin.x +
        std::max(map.cell().x * static_cast<float>(map.values.cols()), Svg::estimate_text_width(map.title)) +
        24;
  }
  return svg.finish();
}

/// Max-pools the columns of `values` down to at most `max_columns`.
inline Eigen::MatrixXd max_pool_columns(const Eigen::MatrixXd& values, Index max_columns = 300) {
  const Index step = ceil_div(values.cols(), max_columns);
  Eigen::MatrixXd result(values.rows(), ceil_div(values.cols(), step));
  for (Index j = 0; j < result.cols(); ++j)
    result.col(j) =
        values.middleCols(j * step, std::min(step, values.cols() - j * step)).rowwise().maxCoeff();
  return result;
}

}  // namespace kinegraph::draw
