#pragma once

// The format of a data set. Each file is first resolved on its own, and then the files vote. Files of another
// layout than the majority's keep their own format, because a data set may mix trackers.

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <vector>

#include "kinegraph/keypoints/source_format.hpp"

namespace kinegraph {
namespace detail {

/// The finding whose `get_key` has the most weight. In a tie, the first wins.
template <class T>
Finding<T> find_majority(std::span<const SourceFormat> files, Finding<T> SourceFormat::* field,
                         const auto& get_key) {
  // A file without evidence has a vote too, which counts only if no file has evidence.
  std::map<decltype(get_key(T{})), std::pair<Index, Index>> votes;
  for (const SourceFormat& file : files) {
    auto& [weight, count] = votes[get_key((file.*field).value)];
    weight += (file.*field).weight;
    ++count;
  }
  return (*std::ranges::max_element(files, {},
                                    [&](const SourceFormat& file) {
                                      return std::pair(votes[get_key((file.*field).value)],
                                                       (file.*field).weight);
                                    })).*
         field;
}

inline bool has_same_arrangement(const SourceFormat& a, const SourceFormat& b) {
  return a.arrangement.value.layout == b.arrangement.value.layout &&
         a.arrangement.value.body_width == b.arrangement.value.body_width;
}

}  // namespace detail

/// `files` is not empty.
inline SourceFormat resolve_dataset_format(std::span<const SourceFormat> files) {
  const auto copy = [](auto value) { return value; };
  SourceFormat result;
  result.arrangement = detail::find_majority(files, &SourceFormat::arrangement, [](const Arrangement& a) {
    return std::pair(a.layout, a.body_width);
  });
  result.units = detail::find_majority(files, &SourceFormat::units, copy);
  result.fps = detail::find_majority(files, &SourceFormat::fps, [](double fps) { return std::lround(fps); });
  std::vector<SourceFormat> alike;
  std::ranges::copy_if(files, std::back_inserter(alike),
                       [&](const SourceFormat& file) { return detail::has_same_arrangement(file, result); });
  result.channels = detail::find_majority<std::string>(alike, &SourceFormat::channels, copy);
  result.axes = detail::find_majority<std::string>(alike, &SourceFormat::axes, copy);
  result.missing = detail::find_majority<std::optional<Point>>(
      alike, &SourceFormat::missing, [](std::optional<Point> marker) { return marker.value_or(Point{}).x; });
  return result;
}

/// The format in which to read a file again, if on its own it was read otherwise than its data set. `file` is
/// null if it could not be read on its own.
inline std::optional<ClipFormat> find_format_correction(const SourceFormat* file, const SourceFormat& dataset,
                                                        ClipFormat format) {
  const Arrangement& usual = dataset.arrangement.value;
  if (dataset.arrangement.weight > 0) format.usual.layout = usual.layout;
  format.usual.channels = dataset.channels.value;
  if (file != nullptr && !detail::has_same_arrangement(*file, dataset)) {
    const bool has_same_size = file->arrangement.value.point_count * file->arrangement.value.width ==
                               usual.point_count * usual.width;
    return has_same_size ? std::optional(format) : std::nullopt;
  }
  const bool lacks_axes =
      file == nullptr || (file->axes.weight == 0 && file->axes.value != dataset.axes.value);
  if (lacks_axes) format.usual.axes = dataset.axes.value;
  if (file == nullptr) return format;
  const bool has_other_channels = dataset.channels.value.size() == 3 && file->channels.value.size() == 3 &&
                                  file->channels.value != dataset.channels.value;
  if (has_other_channels) format.channels = dataset.channels.value;
  // A clip that leaves the image is not recognised as fractions.
  const bool lacks_units = file->units.value.empty() && dataset.units.value == "fractions" &&
                           format.units.empty() && !file->is_centred;
  if (lacks_units) format.units = dataset.units.value;
  return has_other_channels || lacks_units || lacks_axes ? std::optional(format) : std::nullopt;
}

}  // namespace kinegraph
