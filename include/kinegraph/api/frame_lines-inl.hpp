#pragma once

#include <istream>
#include <limits>

#include "kinegraph/api/frame_lines.hpp"
#include "kinegraph/keypoints/formats/json_frame.hpp"

namespace kinegraph::api {

KINEGRAPH_LINKAGE void push_frame_lines(Stream& stream, std::istream& input,
                                        const FrameLineCallbacks& callbacks) {
  // One byte more than the limit, which shows that a line exceeds it, and the terminator.
  constexpr std::streamsize kBufferSize = kMaxFrameLineBytes + 2;
  const auto buffer = std::make_unique_for_overwrite<char[]>(kBufferSize);
  for (std::int64_t line_number = 1; input.getline(buffer.get(), kBufferSize).gcount() > 0; ++line_number) {
    std::string_view line(buffer.get(), input.gcount() - (input.good() ? 1 : 0));
    if (input.fail() && !input.eof()) {
      input.clear();
      input.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    } else if (line = trim_whitespace(line); line.empty()) {
      continue;
    }
    std::vector<Sign> signs;
    try {
      const JsonFrame frame = parse_json_frame(line);
      signs = stream.push(frame.keypoints, frame.time);
    } catch (const Error& error) {
      callbacks.on_error(line_number, error);
    }
    for (const Sign& sign : signs) callbacks.on_sign(sign);
  }
}

}  // namespace kinegraph::api
