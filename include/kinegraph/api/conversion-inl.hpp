#pragma once

#include <ranges>

#include "kinegraph/api/conversion.hpp"
#include "kinegraph/api/datasets.hpp"
#include "kinegraph/api/inspection.hpp"
#include "kinegraph/api/stitch_directory.hpp"
#include "kinegraph/data/stitching.hpp"
#include "kinegraph/io/manifest.hpp"

namespace kinegraph::api {
namespace detail {

inline bool has_same_values(const Path& path, const Tensor<float>& array) {
  const Tensor<float> stored = read_npy(path);
  return std::ranges::equal(as_span(stored), as_span(array),
                            [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); });
}

}  // namespace detail

KINEGRAPH_LINKAGE Json convert_clip(const Path& input, const Path& output, const TaskOptions& options) {
  require_writable(output);
  require(formats::get_extension(output) == ".npy" || !is_keypoint_file(output),
          "{}: the output is a .npy array, so end its name with .npy", output.string());
  Recording recording = read_any_format(input, options.get_format());
  convert_coordinates(recording, "", options.get_format());
  require(!std::ranges::all_of(recording.keypoints, is_missing, &Keypoint::point),
          "{}: every point is missing", input.string());
  const Tensor<float> array = to_keypoints(recording);
  // No shape tells an unmarked output from a recording, so it is replaced only by its own values.
  OutputGuard{{input}, options.force}.require_replaceable(
      output, "a clip that convert wrote", [&](const Path& path) {
        return is_array_of_kind(path, ArrayKind::converted_clip) ||
               (is_array_of_kind(path, ArrayKind::converted_clip, get_dimensions(array)) &&
                detail::has_same_values(path, array));
      });
  write_array(output, ArrayKind::converted_clip, array);
  return serialize_recording_info(recording);
}

KINEGRAPH_LINKAGE StitchResult write_stitched_sentences(const Path& data, const Path& output_directory,
                                                        Index sentence_count, Index seed,
                                                        const TaskOptions& options) {
  const detail::StitchDirectory output{output_directory};
  Manifest manifest = read_task_manifest(data, options);
  require(!manifest.sentences, "{}: found glosses, expected single signs with one label each", data.string());
  if (std::filesystem::is_directory(data)) {  // on a rerun, an output directory inside it would be a label
    std::erase_if(manifest.entries, [&](const Manifest::Entry& entry) {
      return FileSet{output_directory}.contains(entry.path.parent_path()) &&
             std::filesystem::is_regular_file(entry.path) &&
             (entry.path.filename() == output.get_manifest_path().filename() ||
              is_array_of_kind(entry.path, ArrayKind::stitched_sentence));
    });
    require(!manifest.entries.empty(), "{}: found only stitched sentences, expected single signs",
            data.string());
  }
  OutputGuard guard{{data}, options.force};
  guard.inputs.add(list_files(manifest));
  StitchResult result{sentence_count > 0 ? sentence_count : static_cast<Index>(manifest.entries.size()),
                      output.get_manifest_path()};
  output.require_replaceable(result.sentence_count, guard);
  const Dataset signs = load_dataset(manifest, options.get_format(), options.get_thread_count(),
                                     options.skeleton ? &*options.skeleton : nullptr);
  output.remove_earlier_run(guard.inputs);

  const bool has_fps =
      std::ranges::any_of(signs.examples, [](const Example& sign) { return sign.clip.get_fps() > 0; });
  std::string table = text(detail::StitchDirectory::kFirstColumns, has_fps ? "\tfps\n" : "\n");
  Index index = 0;
  for_each_stitched(
      signs, result.sentence_count, Random(seed),
      [&](const Example& example, const std::vector<Range>& gloss_frames) {
        // From normalised coordinates back into an image, in the units of the signs.
        JointArray joints = example.clip.load().joints;
        for (Point& point : joints)
          point = (point * 0.1F + Point(0.5F, 0.5F)) * (signs.units == "fractions" ? 1 : 1000);
        const Path path = output.get_clip_path(++index);
        write_array(path, ArrayKind::stitched_sentence, to_keypoints(joints, signs.skeleton.dimensions));
        const double fps = example.clip.get_fps();
        const auto spans = gloss_frames | std::views::transform([](Range range) {
                             return std::format("{}-{}", range.begin, range.end);
                           });
        table += std::format("{}\t{}\t{}{}\n", path.filename().string(), quote_cell(join(example.words, " ")),
                             join(spans, " "), has_fps ? text("\t", fps > 0 ? fps : kDefaultFps) : "");
      });
  write_file(result.manifest, {table});
  return result;
}

}  // namespace kinegraph::api
