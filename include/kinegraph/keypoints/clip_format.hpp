#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kinegraph/graph/skeleton.hpp"

namespace kinegraph {

class TableRows;

struct FrameSize {
  float width = 0, height = 0;

  bool known() const { return width > 0 && height > 0; }
  /// Parses text such as "1920x1080".
  static FrameSize parse(std::string_view source);
};

/// Coordinates are "pixels", or "fractions" of the image's width and height, which distort the aspect ratio.
/// Anything else, such as data that is already centred, is "", and is compatible with both.
using Units = std::string;

/// The directions in which x and y grow in an image, and in every clip that is upright.
inline constexpr const char* kImageAxes = "right,down";
inline constexpr std::initializer_list<const char*> kAxesChoices{
    kImageAxes, "right,up", "left,down", "left,up", "down,right", "down,left", "up,right", "up,left"};

/// How the other clips of a data set, or a model's training clips, were read.
struct UsualFormat {
  // These two decide where a file's own values do not.
  std::string layout{}, channels{};
  /// The axes of every file. Empty, they are inferred for each, which assumes that signers are upright.
  std::string axes{};

  void visit(this auto& self, auto&& f) {
    f("layout", self.layout);
    f("channels", self.channels);
    f("axes", self.axes);
  }
};

/// What the user states about a source. A field that is left empty is inferred: see source_format.hpp.
struct ClipFormat {
  std::string layout{};    ///< of unnamed points: see layout.hpp
  std::string channels{};  ///< whether a third channel is a confidence, "xyc", or a depth, "xyz"
  FrameSize frame_size{};
  bool mirrored = false;          ///< the video was flipped horizontally, as a selfie is
  std::optional<Skeleton> own{};  ///< a whole-body skeleton or the user's own, whose joints the file has
  std::string units{};            ///< "pixels", "fractions" or "other"
  std::string axes{};  ///< the directions of x and y, such as "right,up", or "down,right" if swapped
  std::optional<float> missing{};  ///< the value of x and y that marks a lost point, besides NaN and 0
  double fps = 0;                  ///< for files that state none
  UsualFormat usual{};
  bool ignore_file_rate = false;                                      ///< see `Preprocessing::use_file_rate`
  std::unique_ptr<TableRows> (*open_parquet)(const Path&) = nullptr;  ///< pass that of io/parquet.hpp

  void check() const;
  /// This format, with `own` set to `skeleton` unless that is slr52 or a part of it.
  ClipFormat for_skeleton(const Skeleton& skeleton) const;
};

struct Recording;

/// A function from a file to its recording. Its errors name the file.
using Reader = Recording (*)(const Path&, const ClipFormat&);

}  // namespace kinegraph

#ifndef KINEGRAPH_COMPILED
#include "kinegraph/keypoints/clip_format-inl.hpp"
#endif
