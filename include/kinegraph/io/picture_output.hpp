#pragma once

// Tells kinegraph's pictures from a user's own, by how their writers begin a file.

#include "kinegraph/io/output_guard.hpp"

namespace kinegraph {

/// See draw/svg.hpp.
inline void require_drawing_output(const Path& output, const OutputGuard& guard) {
  guard.require_replaceable(output, "a drawing that kinegraph wrote", [](const Path& path) {
    const std::string start = read_file_prefix(path, 256);
    return start.starts_with("<svg xmlns='http://www.w3.org/2000/svg' width='") &&
           start.contains("' font-family='sans-serif'>\n<title>");
  });
}

/// `write_png` gives 8-bit RGB, a pixel aspect ratio of 0/1, no other metadata, and the fastest compression.
inline void require_contact_sheet_output(const Path& output, const OutputGuard& guard) {
  guard.require_replaceable(output, "a contact sheet", [](const Path& path) {
    using namespace std::string_view_literals;
    const std::string start = read_file_prefix(path, 64);
    return start.starts_with("\x89PNG") && start.contains("pHYs\0\0\0\0\0\0\0\1\0"sv) &&
           start.ends_with("IDAT\x78\x01");
  });
}

}  // namespace kinegraph
