#pragma once

// A manifest lists clips and their labels. Link kinegraph::formats to use this header.

#include "kinegraph/data/dataset.hpp"
#include "kinegraph/io/dataset_reader.hpp"

namespace kinegraph {
namespace detail {

inline Dataset load_clips(const Manifest& manifest, const ClipFormat& format, int threads,
                          const Skeleton* skeleton, const std::optional<Units>& units) {
  Dataset data{{}, {}, manifest.sentences};
  for (const auto& entry : manifest.entries)
    data.examples.push_back(
        {{}, entry.words, std::format("{} ({})", entry.source, entry.path.filename().string()), entry.group});
  if (skeleton != nullptr && (is_absent(*skeleton) || manifest.entries.empty())) {
    data.skeleton = *skeleton;
    return data;
  }
  const DatasetFormat result =
      DatasetReader(manifest, format, threads)
          .read(skeleton, units,
                [&](Index i, Recording recording, const ClipFormat& stated, const Skeleton& target,
                    const Units& target_units) {
                  data.examples[i].clip = make_sample(std::move(recording), target, target_units, stated);
                });
  for (const std::string& error : result.errors) require(error.empty(), "{}", error);
  data.skeleton = result.skeleton;
  data.units = result.units;
  data.source = result.get_usual_format();
  return data;
}

}  // namespace detail

/// Reads every clip as that skeleton, in those units. For an absent skeleton the clips are left empty.
inline Dataset load_dataset(const Manifest& manifest, const Skeleton& skeleton, const Units& units,
                            const ClipFormat& format = {}, int threads = get_default_thread_count()) {
  return detail::load_clips(manifest, format, threads, &skeleton, units);
}

/// Reads every clip for a new model, in the units of most clips, and as their skeleton unless one is given.
inline Dataset load_dataset(const Manifest& manifest, const ClipFormat& format = {},
                            int threads = get_default_thread_count(), const Skeleton* skeleton = nullptr) {
  return detail::load_clips(manifest, format, threads, skeleton, std::nullopt);
}

/// Replaces each clip by `add_video(clip, its video)`: see `VideoInput::clip_with`.
inline void add_videos(Dataset& data, const Manifest& manifest,
                       const std::function<Clip(const Clip&, const Path&)>& add_video) {
  for (const auto& entry : manifest.entries)
    require(!entry.video.empty(), "{}: no video is listed, and the model needs one; add a video column",
            entry.source);
  for (Index i = 0; i < data.size(); ++i) {
    const auto& entry = manifest.entries[i];
    data.examples[i].clip = with_error_context(
        entry.source, [&] { return add_video(data.examples[i].clip.load(), entry.video); });
  }
}

}  // namespace kinegraph
