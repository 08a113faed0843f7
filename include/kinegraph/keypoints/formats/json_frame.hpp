#pragma once

// Parses stream frames in JSON Lines format. Link kinegraph::formats to use this header.

#include "kinegraph/keypoints/formats/json_values.hpp"

namespace kinegraph {

inline constexpr std::size_t kMaxFrameLineBytes = 1 << 20;

struct JsonFrame {
  Tensor<float> keypoints = allocate_uninitialized<float>({0});  ///< empty if no person is detected
  std::optional<double> time{};
};

/// `line` is an array of points or numbers, null, or an object with such "keypoints" and an optional "time".
inline JsonFrame parse_json_frame(std::string_view line) {
  require(line.size() <= kMaxFrameLineBytes, "the line has more than {} bytes, expected one frame",
          kMaxFrameLineBytes);
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  thread_local simdjson::dom::parser parser;
  const FrameLimit frame_limit(2);
  JsonFrame frame;
  formats::with_parsed_json(parser, std::string(line), [&](formats::Element root) {
    if (root.is_object()) {
      if (const auto time = formats::find_member(root, {"time", "t"})) frame.time = time->get_double();
      require(root["keypoints"].get(root) == simdjson::SUCCESS, "missing key \"keypoints\"");
    }
    if (!root.is_null() && root.get_array().size() > 0) frame.keypoints = formats::parse_json_array(root);
  });
  return frame;
}

}  // namespace kinegraph
