// The commands that take a video: keyframes and embed.

#include "common_options.hpp"
#include "kinegraph/api/video.hpp"
#include "kinegraph/io/picture_output.hpp"

namespace kinegraph::cli {
namespace {

struct KeyframesCommand {
  Path input, sheet;
  KeyframeOptions keyframe_options;
  CommonOptions common;
  bool json = false;

  void add_options(CLI::App& app) {
    app.add_option("VIDEO", input, "A video, or a keypoint file")->required();
    app.add_option("--sheet", sheet, "Also write them as a contact sheet, to this PNG file");
    common.add_force(app);
    app.add_option("--most", keyframe_options.most, "The maximum number of keyframes")
        ->check(in_range(1, 1000))
        ->capture_default_str();
    app.add_option("--sharpness", keyframe_options.sharpness,
                   "A frame is blurred below this fraction of the median sharpness")
        ->check(CLI::Range(0.0, 1.0))
        ->capture_default_str();
    common.add_skeleton(app);
    common.add_clip_format(app);
    common.add_processor(app);
    add_json_flag(app, json);
  }

  int run() const {
    const api::TaskOptions options = common.resolve();
    if (!sheet.empty()) {
      require_contact_sheet_output(sheet, {{input, common.get_skeleton_path()}, options.force});
      require(formats::get_extension(sheet) == ".png",
              "{}: a contact sheet is a PNG, so end its name with .png", sheet.string());
    }
    const auto result = api::find_keyframes(input, keyframe_options, !sheet.empty(), options);
    if (!sheet.empty()) load_module<VideoModule>().write_png(sheet, result.contact_sheet);
    Report{{{"frames", result.frame_count}, {"keyframes", result.keyframes}},
           std::format("{} of {} frames: {}", result.keyframes.size(), result.frame_count,
                       join(result.keyframes, " "))}
        .print(json);
    return 0;
  }
};

struct EmbedCommand {
  Path vit_directory, video, output;
  Index window = 1, stride = 1;
  CommonOptions common;

  void add_options(CLI::App& app) {
    app.add_option("VIT", vit_directory, "Its directory")->required();
    app.add_option("VIDEO", video, "A video")->required();
    app.add_option("OUT", output, ".npy file for [windows, width]")->required();
    common.add_force(app);
    app.add_option("--window", window, "Frames in a window")->check(in_range(1, 64))->capture_default_str();
    app.add_option("--stride", stride, "Frames from one window to the next")
        ->check(in_range(1, 64))
        ->capture_default_str();
    common.add_inference(app);
  }

  int run() const {
    api::TaskOptions options = common.resolve();
    options.vit_directory = vit_directory;
    api::write_video_embeddings(video, window, stride, output, options);
    return 0;
  }
};

}  // namespace

void add_video_commands(const CommandSet& commands) {
  commands.add<KeyframesCommand>("keyframes", "Select the keyframes of a video or a clip");
  commands.add<EmbedCommand>("embed", "Run a pretrained vision transformer over a video");
}

}  // namespace kinegraph::cli
