#pragma once

#include "kinegraph/api/task_options.hpp"
#include "kinegraph/io/formats.hpp"
#include "kinegraph/io/json.hpp"
#include "kinegraph/kernels/weights.hpp"

namespace kinegraph::api {

KINEGRAPH_LINKAGE Target get_target(const TaskOptions& options) {
  const Precision precision = options.recognizer.precision;
  if (precision == Precision::int8 && kernels::select_integer_kernel() == kernels::IntegerKernel::none)
    options.log("Integers are no faster on this processor, so fp32 is used.");
  return {options.get_thread_count(), precision};
}

KINEGRAPH_LINKAGE RecognizerOptions get_recognizer_options(const TaskOptions& options) {
  RecognizerOptions result = options.recognizer;
  result.format = options.get_format();
  result.reader = read_any_format;
  return result;
}

KINEGRAPH_LINKAGE std::unique_ptr<Frames> open_frames(const Path& video, const TaskOptions& options) {
  require(options.open_video != nullptr, "no video decoder is set in TaskOptions::open_video");
  return options.open_video(video, options.get_thread_count());
}

KINEGRAPH_LINKAGE Skeleton read_skeleton(const Path& path) {
  if (!std::filesystem::exists(path) && !path.has_extension() && !path.has_parent_path()) {
    auto skeletons = list_built_in_skeletons();
    skeletons.append_range(list_body_skeletons());
    const auto match = std::ranges::find(skeletons, path.string(), &Skeleton::name);
    require(match != skeletons.end(), "{}: no such file, expected a JSON file or one of {}", path.string(),
            join(skeletons | std::views::transform(&Skeleton::name)));
    return *match;
  }
  return with_error_context(path, [&] {
    Skeleton skeleton{path.stem().string(), {}};
    read_settings(parse_json(read_text(path)), skeleton, "");
    skeleton.check();
    return skeleton;
  });
}

}  // namespace kinegraph::api
