#pragma once

#include "kinegraph/io/npy.hpp"
#include "kinegraph/keypoints/clip_format.hpp"
#include "kinegraph/keypoints/decoding.hpp"

namespace kinegraph {

/// The reader that needs no further library. `read_any_format`, in io/formats.hpp, reads every format.
inline Recording read_npy_clip(const Path& path, const ClipFormat& format = {}) {
  const auto array = read_npy(path);
  return with_error_context(path, [&] { return from_array(array, format); });
}

inline Sample read_clip(const Path& path, const Skeleton& skeleton, const Units& units = "",
                        const ClipFormat& format = {}, Reader reader = read_npy_clip) {
  Recording recording = reader(path, format.for_skeleton(skeleton));
  return with_error_context(path, [&] { return make_sample(std::move(recording), skeleton, units, format); });
}

}  // namespace kinegraph
