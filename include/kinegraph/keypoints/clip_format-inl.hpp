#pragma once

#include <charconv>
#include <cmath>

#include "kinegraph/keypoints/clip_format.hpp"

namespace kinegraph {

KINEGRAPH_LINKAGE FrameSize FrameSize::parse(std::string_view source) {
  const auto parse_length = [](std::string_view digits) {
    digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
    digits = digits.substr(0, digits.find_last_not_of(' ') + 1);
    float value = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), value).ptr;
    return end == digits.data() + digits.size() && std::isfinite(value) ? value : 0;
  };
  const std::size_t separator = source.find_first_of("xX");
  const FrameSize size{parse_length(source.substr(0, separator)), parse_length(source.substr(separator + 1))};
  require(separator != std::string_view::npos && size.known(),
          "expected a width and a height, such as 1920x1080");
  return size;
}

KINEGRAPH_LINKAGE void ClipFormat::check() const {
  if (!channels.empty()) require_one_of("channels", channels, {"xyc", "xyz"});
  if (!units.empty()) require_one_of("units", units, {"pixels", "fractions", "other"});
  for (const std::string* directions : {&axes, &usual.axes}) {
    if (!directions->empty()) require_one_of("axes", *directions, kAxesChoices);
  }
  if (fps != 0) require_in_range("fps", fps, 1, 1000);
}

KINEGRAPH_LINKAGE ClipFormat ClipFormat::for_skeleton(const Skeleton& skeleton) const {
  ClipFormat format = *this;
  if (!is_built_in(skeleton)) format.own = skeleton;
  return format;
}

}  // namespace kinegraph
