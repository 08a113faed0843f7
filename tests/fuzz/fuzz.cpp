// A libFuzzer target per parser, selected by KINEGRAPH_FUZZ. Any input may be rejected with an `Error`. Any
// other exception, or a sanitizer report, is a bug.

#include <cstdlib>
#include <sstream>

#include "kinegraph/io/container_size.hpp"
#include "kinegraph/io/manifest.hpp"
#include "kinegraph/io/model_file.hpp"
#include "kinegraph/keypoints/formats/json_frame.hpp"
#include "kinegraph/keypoints/frame_decoder.hpp"
#include "kinegraph/models/all_models.hpp"

#if __has_include(<parquet/arrow/reader.h>)
#include "kinegraph/io/parquet.hpp"
#endif

namespace kinegraph {
namespace {

void preprocess_recording(const Recording& recording) {
  const JointArray clip = make_sample(recording, recording.skeleton, "", {.mirrored = true}).joints;
  if (get_frame_count(clip) > 100) return;  // spend the fuzzing budget on the parsers
  make_test_time_views(clip, recording.skeleton, {.hide_resting = true, .trim = true, .either_hand = true});
}

void preprocess_file(const std::string& bytes, const char* extension) {
  preprocess_recording(parse_any_format(bytes, extension));
}

/// `variant` selects how the table is read, so that one corpus covers each way.
void preprocess_table(const TableRows& table, std::size_t variant) {
  static const Skeleton own{.name = "own", .graph = {2, {{0, 1}}}, .names = {"nose", "left_shoulder"}};
  const ClipFormat format{.own = variant % 4 == 0 ? std::optional(own) : std::nullopt};
  if (variant % 4 == 1) formats::count_table_clips(table);
  preprocess_recording(decode_points(formats::parse_table_clips(table, format).back().points, format));
}

void load_model_from_bytes(const std::string& bytes) {
  TensorFile file = parse_safetensors(bytes);
  file.damaged = false;  // a checksum can be forged
  const Description description = parse_description(file);
  AllModels::select(description.architecture, [&]<class M>(std::type_identity<M>) {
    M model = build_model<M>(description, get_parameter_limit(file));
    load_state_dict(file, model);
  });
  if (description.gloss_model.order > 0)
    NgramModel(description.gloss_model, std::ssize(description.vocabulary) + 1);
}

using Parser = void (*)(const std::string&);

Parser select_parser() {
  const std::map<std::string, Parser> parsers{
      {"npy", [](const std::string& bytes) { preprocess_file(bytes, ".npy"); }},
      {"npz", [](const std::string& bytes) { preprocess_file(bytes, ".npz"); }},
      {"pose", [](const std::string& bytes) { preprocess_file(bytes, ".pose"); }},
      {"json", [](const std::string& bytes) { preprocess_file(bytes, ".json"); }},
      {"skeleton", [](const std::string& bytes) { preprocess_file(bytes, ".skeleton"); }},
      {"csv",
       [](const std::string& bytes) {
         preprocess_table(formats::find_keypoint_table(decode_text(bytes)), bytes.size());
       }},
#if __has_include(<parquet/arrow/reader.h>)
      {"parquet", [](const std::string& bytes) { preprocess_table(*parse_parquet(bytes), bytes.size()); }},
#endif
      {"frame",
       [](const std::string& bytes) {
         static const Skeleton skeleton = slr52();
         FrameDecoder decoder(skeleton, "", {});
         for (std::string_view lines = bytes; !lines.empty();)
           decoder.read(parse_json_frame(pop_line(lines)).keypoints);
       }},
      {"manifest",
       [](const std::string& bytes) {
         const std::string source = decode_text(bytes);
         detail::parse_manifest_table(detail::find_manifest_table(source, {}), "m", {}, {});
       }},
      {"container",
       [](const std::string& bytes) {
         for (const char* demuxer : {"matroska", "avi", "asf", "mpeg", "mpegts", "gif", "ogg"}) {
           std::istringstream file(bytes);
           read_container_size(file, demuxer);
         }
       }},
      {"model", load_model_from_bytes}};
  const char* name = std::getenv("KINEGRAPH_FUZZ");  // NOLINT(concurrency-mt-unsafe)
  return parsers.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace kinegraph

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto parser = kinegraph::select_parser();
  try {
    parser({data, size});
  } catch (const kinegraph::Error&) {
    return 0;
  }
  return 0;
}
