#pragma once

// Reads all clips of a manifest in one format. Each is first read on its own. Those that then differ from the
// majority, or failed, are read again with its evidence.

#include "kinegraph/core/threads.hpp"
#include "kinegraph/io/manifest_file.hpp"
#include "kinegraph/keypoints/leg_motion.hpp"
#include "kinegraph/keypoints/source_vote.hpp"

namespace kinegraph {

/// What was decided for a data set.
struct DatasetFormat {
  Skeleton skeleton{};
  Units units{};  ///< of the samples, after any conversion
  SourceFormat source{};

  std::vector<std::string> errors{};  ///< for each entry, why it cannot be used, or nothing

  /// What a model stores, to read later clips likewise.
  UsualFormat get_usual_format() const {
    const bool are_axes_inferred = source.axes.reason != kStatedByUser && source.axes.reason != kAsOtherClips;
    return {source.arrangement.value.layout, source.channels.value,
            are_axes_inferred ? "" : source.axes.value};
  }
};

class DatasetReader {
 public:
  /// Receives an entry's index, its recording and the format that it was read in, then the skeleton and the
  /// units to convert it to. It is called from several threads, and again for a clip that is read again.
  using Consumer = std::function<void(Index, Recording, const ClipFormat&, const Skeleton&, const Units&)>;

  DatasetReader(const Manifest& manifest, ClipFormat format, int threads)
      : entries_(manifest.entries),
        columns_(manifest.columns),
        format_(std::move(format)),
        threads_(threads) {}

  /// Without a `skeleton` or `units`, those of most clips are used.
  DatasetFormat read(const Skeleton* skeleton, const std::optional<Units>& units, const Consumer& consume) {
    if (skeleton != nullptr) return read_in_format(format_.for_skeleton(*skeleton), skeleton, units, consume);
    if (const Skeleton* body = format_.own ? nullptr : find_whole_body()) {
      DatasetFormat result = read_in_format(format_.for_skeleton(*body), body, units, consume);
      if (std::ranges::all_of(result.errors, &std::string::empty)) return result;
    }
    return read_in_format(format_, nullptr, units, consume);
  }

 private:
  /// The cost of reading a clip file, in the unit of `choose_task_count`.
  static constexpr Index kWorkPerFile = 1 << 18;

  /// The result of reading one clip on its own.
  struct ClipSummary {
    std::optional<SourceFormat> source{};
    std::string skeleton{};
    Units units{};
  };

  Recording read_entry(const Manifest::Entry& entry, ClipFormat format) {
    if (entry.fps > 0) format.fps = entry.fps;
    const auto points = entry.points && entry.points->layout && format.own ? reparse_table(entry, format)
                                                                           : entry.load_table_clip(format);
    if (!points) return read_any_format(entry.path, format);
    return with_error_context(entry.path, [&] { return decode_points(*points, format); });
  }

  /// A table's named points are matched with a skeleton's joints when it is parsed, and a manifest that is
  /// itself such a table may have been parsed for another.
  std::shared_ptr<const SourcePoints> reparse_table(const Manifest::Entry& entry, const ClipFormat& format) {
    const std::scoped_lock lock(mutex_);
    const auto [table, is_new] = tables_.try_emplace({entry.path, format.own->name});
    if (is_new) {
      for (const auto& clip : read_manifest(entry.path, columns_, format).entries)
        table->second[clip.source] = clip.points;
    }
    require(table->second.contains(entry.source), "{}: the table lacks joints of {}", entry.path.string(),
            format.own->name);
    return table->second[entry.source];
  }

  /// slr52 has no legs, and most of its joints are fingers. So clips without fingers, in which the legs
  /// move, get the largest whole-body skeleton that they have.
  const Skeleton* find_whole_body() {
    constexpr Index kSampleCount = 31;
    const Index count = std::min(kSampleCount, std::ssize(entries_));
    const auto try_reading = [&](Index sample, const ClipFormat& format) -> std::optional<Recording> {
      try {
        return read_entry(entries_[sample * std::ssize(entries_) / count], format);
      } catch (const Error&) {
        return std::nullopt;
      }
    };
    std::optional<Recording> first;
    Index sample = 0;
    while (sample < count && !(first = try_reading(sample, format_))) ++sample;
    if (!first || !first->has_body() || first->has_hands) return nullptr;
    for (const Skeleton& body : list_body_skeletons()) {
      // A skeleton's own layout needs no evidence, so the one that was found is stated.
      ClipFormat format = format_.for_skeleton(body);
      if (first->has_inferred_layout) format.layout = first->source.arrangement.value.layout;
      if (body.dimensions == 3 || !try_reading(sample, format)) continue;
      std::vector<Recording> clips;
      for (Index i = 0; i < count; ++i) {
        if (auto recording = try_reading(i, format)) clips.push_back(std::move(*recording));
      }
      return has_moving_legs(clips, body) ? &body : nullptr;
    }
    return nullptr;
  }

  DatasetFormat read_in_format(const ClipFormat& format, const Skeleton* skeleton,
                               const std::optional<Units>& units, const Consumer& consume) {
    DatasetFormat result{.errors = std::vector<std::string>(entries_.size())};
    std::vector<ClipSummary> clips(entries_.size());
    for_each_entry(result.errors, [&](Index i) {
      Recording recording = read_entry(entries_[i], format);
      const Skeleton target = skeleton != nullptr ? *skeleton : recording.skeleton;

      clips[i] = {recording.source, target.name,
                  units.value_or(get_natural_units(recording.source.units.value, format))};
      with_error_context(entries_[i].path,
                         [&] { consume(i, std::move(recording), format, target, clips[i].units); });
    });
    std::vector<SourceFormat> sources;
    for (const ClipSummary& clip : clips) {
      if (clip.source) sources.push_back(*clip.source);
    }
    if (sources.empty()) return result;
    result.source = resolve_dataset_format(sources);
    // A few clips may look like a layout by chance, so it is imposed on others only if most have it.
    result.source.arrangement.weight = 2 * sources.size() >= clips.size() ? 1 : 0;

    result.skeleton =
        skeleton != nullptr ? *skeleton : find_skeleton(find_mode(clips, &ClipSummary::skeleton), format);
    result.units = find_mode(clips, &ClipSummary::units);

    for_each_entry(result.errors, [&](Index i) {
      const ClipSummary& clip = clips[i];
      // Either a video is rotated, or the person is not upright, which may be what the label means.
      const bool has_other_axes = clip.source && clip.source->axes.weight > 0 &&
                                  detail::has_same_arrangement(*clip.source, result.source) &&
                                  clip.source->axes.value != result.source.axes.value;
      if (has_other_axes && !units) {
        fail(
            "{}: the signer is upright if the axes are {}, and in most clips they are {}; correct the file, "
            "or state --axes to read all clips alike",
            entries_[i].path.string(), clip.source->axes.value, result.source.axes.value);
      }
      const auto correction =
          find_format_correction(clip.source ? &*clip.source : nullptr, result.source, format);
      const bool needs_conversion =
          clip.skeleton != result.skeleton.name ||
          (!clip.units.empty() && !result.units.empty() && clip.units != result.units);
      if (!correction && !needs_conversion) return;
      result.errors[i].clear();
      Recording recording = read_entry(entries_[i], correction.value_or(format));
      with_error_context(entries_[i].path,
                         [&] { consume(i, std::move(recording), format, result.skeleton, result.units); });
    });
    return result;
  }

  void for_each_entry(std::vector<std::string>& errors, const std::function<void(Index)>& read_clip) const {
    parallel_for(threads_, std::ssize(entries_), kWorkPerFile, [&](Index i) {
      try {
        read_clip(i);
      } catch (const Error& error) {
        errors[i] = entries_[i].source + ": " + error.what();
      }
    });
  }

  /// The most frequent value among the clips that were read. In a tie, the one that comes first wins.
  static std::string find_mode(const std::vector<ClipSummary>& clips, std::string ClipSummary::* field) {
    std::map<std::string_view, Index> counts;
    for (const ClipSummary& clip : clips) counts[clip.*field] += clip.source ? 1 : 0;
    return (*std::ranges::max_element(clips, {},
                                      [&](const ClipSummary& clip) { return counts[clip.*field]; })).*
           field;
  }

  static Skeleton find_skeleton(const std::string& name, const ClipFormat& format) {
    if (format.own) return *format.own;
    for (const Skeleton& skeleton : list_built_in_skeletons()) {
      if (skeleton.name == name) return skeleton;
    }
    return *find_body_skeleton(name);
  }

  std::span<const Manifest::Entry> entries_;
  ManifestColumns columns_;
  ClipFormat format_;
  int threads_;
  std::mutex mutex_;
  /// By path and skeleton, then by `Entry::source`.
  std::map<std::pair<Path, std::string>, std::map<std::string, std::shared_ptr<const SourcePoints>>> tables_;
};

}  // namespace kinegraph
