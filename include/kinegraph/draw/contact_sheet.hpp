#pragma once

#include "kinegraph/data/picture.hpp"

namespace kinegraph {

/// Returns a grid of thumbnails of the frames at `frame_indices`. A progress bar under each shows its
/// position among the video's `frame_count` frames.
inline Picture make_contact_sheet(Frames& video, const std::vector<Index>& frame_indices, Index frame_count) {
  constexpr Index kThumbnailSize = 200, kColumns = 8, kGap = 6, kBarHeight = 4;
  const Index count = std::ssize(frame_indices);
  require_in_range("the number of contact sheet thumbnails", count, 1, 1000);
  Picture sheet;
  Index width = 0, height = 0;
  for (Index t = 0, drawn_count = 0; drawn_count < count && video.next(); ++t) {
    if (t != frame_indices[drawn_count]) continue;
    Picture picture = video.picture();
    if (drawn_count == 0) {
      const Index longer_side = std::max(get_width(picture), get_height(picture));
      width = ceil_div(get_width(picture) * kThumbnailSize, longer_side);
      height = ceil_div(get_height(picture) * kThumbnailSize, longer_side);
      sheet = make_picture(kGap + ceil_div(count, kColumns) * (height + kBarHeight + kGap),
                           kGap + std::min(count, kColumns) * (width + kGap), 255);
    }
    picture = resize_picture(std::move(picture), height, width);
    const Index top = kGap + drawn_count / kColumns * (height + kBarHeight + kGap),
                left = kGap + drawn_count % kColumns * (width + kGap);
    for (Index y = 0; y < height; ++y) std::copy_n(&picture(y, 0, 0), 3 * width, &sheet(top + y, left, 0));
    for (Index y = 1; y < kBarHeight; ++y)
      std::fill_n(&sheet(top + height + y, left, 0), 3 * ceil_div(width * (t + 1), frame_count), 60);
    ++drawn_count;
  }
  return sheet;
}

}  // namespace kinegraph
