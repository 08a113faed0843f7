#pragma once

// How a source (a data set, a file or a stream) is read. It is resolved once, from what the user states in a
// `ClipFormat`, what the file states, and the values themselves.

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "kinegraph/data/point.hpp"
#include "kinegraph/keypoints/clip_format.hpp"

namespace kinegraph {

/// A decision, and the evidence for it.
template <class T>
struct Finding {
  T value{};
  std::string_view reason{};  ///< a literal
  int weight = 1;             ///< of this file's vote, when a data set is resolved
};

inline constexpr std::string_view kStatedByUser = "stated by an option", kStatedByFile = "stated by the file",
                                  kAsOtherClips = "as in the other clips of the data set or model";

/// A layout, and the number of channels of its points in a row of values.
struct Arrangement {
  std::string layout{};
  Index point_count = 0, body_width = 0, width = 0;  ///< MediaPipe gives only the body a fourth channel
};

struct SourceFormat {
  Finding<Arrangement> arrangement{};
  Finding<std::string> channels{};  ///< "xy", "xyc", "xyz" or "xyzc"
  Finding<Units> units{};
  Finding<std::string> axes{};
  Finding<std::optional<Point>> missing{};  ///< the marker of a lost point, besides NaN and (0, 0)
  Finding<double> fps{};                    ///< 0 if it is unknown

  bool is_centred = false;  ///< a lone (0, 0) is then the origin, and not a lost point
  /// For the body and for the hands. MediaPipe writes a visibility of 0 for every hand point.
  std::array<bool, 2> has_confidence{};
};

}  // namespace kinegraph
