#pragma once

#include <algorithm>
#include <format>

#include "kinegraph/data/joints.hpp"
#include "kinegraph/io/json.hpp"

namespace kinegraph::draw {

inline constexpr const char *kTextColour = "#222", *kGridColour = "#ccc", *kBlue = "#2a6fb0",
                            *kOrange = "#d9730d";

/// Escapes arbitrary bytes as XML text. Control characters, noncharacters and invalid UTF-8 become U+FFFD.
inline std::string escape_xml(std::string_view content) {
  // The JSON serialiser replaces invalid UTF-8.
  const std::string valid = Json::parse(Json(content).dump(-1, ' ', false, Json::error_handler_t::replace));
  std::string result;
  for (std::string_view remaining = valid; !remaining.empty();) {
    const bool is_noncharacter =
        remaining.starts_with("\xef\xbf\xbe") || remaining.starts_with("\xef\xbf\xbf");
    const auto byte = static_cast<unsigned char>(remaining[0]);
    result += is_noncharacter || byte < ' '                       ? "\xef\xbf\xbd"
              : std::string_view("<>&\"'").contains(remaining[0]) ? std::format("&#{};", int{byte})
                                                                  : std::string(1, remaining[0]);
    remaining.remove_prefix(is_noncharacter ? 3 : 1);
  }
  return result;
}

inline Index count_code_points(std::string_view content) {
  return std::ranges::count_if(content, [](char byte) { return (byte & 0xc0) != 0x80; });
}

/// Maps `level` to a colour, from white at 0 to dark blue at 1.
inline std::string get_heat_colour(double level) {
  const double t = level > 0 ? std::min(level, 1.0) : 0;
  const auto interpolate_channel = [&](double end_value) { return std::lround(255 + (end_value - 255) * t); };
  return std::format("rgb({},{},{})", interpolate_channel(12), interpolate_channel(70),
                     interpolate_channel(140));
}

/// An SVG canvas that expands to fit its elements. Coordinates are in pixels, with x right and y down.
class Svg {
 public:
  enum class Anchor { start, middle, end };

  explicit Svg(const std::string& title) : title_(title) { draw_text({16, 26}, title, Anchor::start, 16); }

  void draw_rect(Point corner, Point size, const std::string& fill, const std::string& stroke = "none") {
    append_element(
        corner + size,
        std::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' fill='{}{}'/>", corner.x,
                    corner.y, size.x, size.y, fill, stroke == "none" ? "" : "' stroke='" + stroke));
  }
  void draw_circle(Point centre, float radius, const std::string& fill) {
    append_element(centre + Point(radius, radius),
                   std::format("<circle cx='{:.1f}' cy='{:.1f}' r='{:.1f}' fill='{}' stroke='#555'/>",
                               centre.x, centre.y, radius, fill));
  }
  void draw_polyline(const std::vector<Point>& points, const std::string& colour, float width = 1.5F) {
    std::string path;
    for (const Point point : points) path += (path.empty() ? "M" : "L") + format_point(point);
    append_element(
        {}, std::format("<path d='{}' fill='none' stroke='{}' stroke-width='{:.1f}'/>", path, colour, width));
  }
  /// Loops through `paths`. A viewer without animation support shows the middle one.
  void draw_animation(const std::vector<std::string>& paths, double seconds, const std::string& colour) {
    append_element({},
                   std::format("<path d='{}' fill='none' stroke='{}' stroke-width='2' stroke-linecap='round'>"
                               "<animate attributeName='d' calcMode='discrete' repeatCount='indefinite' "
                               "dur='{:.1f}s' values='{}'/></path>",
                               paths[paths.size() / 2], colour, std::max(seconds, 0.1), join(paths, ";")));
  }
  /// `vertical` text reads from bottom to top.
  void draw_text(Point position, const std::string& content, Anchor anchor = Anchor::start, float size = 12,
                 const std::string& colour = kTextColour, bool vertical = false) {
    const float width = estimate_text_width(content, size), trailing_width = anchor == Anchor::start ? width
                                                                             : anchor == Anchor::middle
                                                                                 ? width / 2
                                                                                 : 0;
    append_element(
        position + (vertical ? Point(0, width - trailing_width) : Point(trailing_width, 0)),
        std::format("<text transform='translate({:.1f} {:.1f}){}' font-size='{:.1f}' fill='{}'{}>{}</text>",
                    position.x, position.y, vertical ? " rotate(-90)" : "", size, colour,
                    anchor == Anchor::start    ? ""
                    : anchor == Anchor::middle ? " text-anchor='middle'"
                                               : " text-anchor='end'",
                    escape_xml(content)));
  }

  /// Formats `point` as path coordinates, and expands the canvas to include it.
  std::string format_point(Point point) {
    expand_extent(point);
    return std::format("{} {}", std::lround(point.x), std::lround(point.y));
  }
  static float estimate_text_width(const std::string& content, float size = 12) {
    return 0.6F * size * static_cast<float>(count_code_points(content));
  }
  /// The bottom-right corner of the bounding box of all elements.
  Point extent() const { return extent_; }

  std::string finish() const {
    const auto width = std::lround(extent_.x) + 16, height = std::lround(extent_.y) + 16;
    return std::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' viewBox='0 0 {} {}' "
        "font-family='sans-serif'>\n<title>{}</title>\n<rect width='100%' height='100%' "
        "fill='white'/>\n{}</svg>\n",
        width, height, width, height, escape_xml(title_), body_);
  }

 private:
  void expand_extent(Point point) { extent_ = {std::max(extent_.x, point.x), std::max(extent_.y, point.y)}; }
  void append_element(Point max_corner, const std::string& element) {
    expand_extent(max_corner);
    body_ += element + '\n';
  }

  std::string title_, body_;
  Point extent_{0, 0};
};

}  // namespace kinegraph::draw
