// The commands that run a trained model: predict, stream, preprocess and forward.

#include <iostream>

#include "common_options.hpp"
#include "kinegraph/api/frame_lines.hpp"
#include "kinegraph/api/prediction.hpp"
#include "kinegraph/platform/signals.hpp"

namespace kinegraph::cli {
namespace {

struct PredictCommand {
  Path model;
  std::vector<Path> clips, videos;
  std::optional<std::string> glosses;
  Index top = RecognizerOptions{}.top;
  CommonOptions common;
  bool json = false;

  void add_options(CLI::App& app) {
    add_model_argument(app, model);
    app.add_option("CLIP", clips, "Keypoint files or directories of frames; videos for a model of RGB alone")
        ->required();
    app.add_option("--video", videos, "A clip's video, if the model needs it; once for each clip")
        ->allow_extra_args(false);
    common.add_vit(app);
    app.add_option("--align", glosses, "Find the frames of these glosses, instead of decoding");
    common.add_decoding(app);
    app.add_option("--top", top, "Candidates to list in JSON")
        ->check(in_range(1, 100'000))
        ->capture_default_str();
    common.add_clip_format(app);
    common.add_inference(app);
    add_json_flag(app, json);
  }

  /// An invalid clip is reported, and does not stop the rest.
  int run() const {
    api::TaskOptions options = common.resolve(api::choose_prediction_thread_count(model, std::ssize(clips)));
    options.recognizer.top = top;
    const api::FileRecognizer recognizer(model, options);
    require(!recognizer.needs_separate_video() || videos.size() == clips.size(),
            "{}: the model needs each clip's video too; give one --video for each clip", model.string());
    int status = 0;
    for (std::size_t i = 0; i < clips.size(); ++i) {
      try {
        const Path video = i < videos.size() ? videos[i] : Path();
        (glosses ? align(recognizer, clips[i], video, split_words(*glosses))
                 : predict(recognizer, clips[i], video))
            .print(json);
      } catch (const Error& error) {
        print_error(error.what());
        status = kBadInput;
      }
    }
    return status;
  }

  static Report predict(const api::FileRecognizer& recognizer, const Path& clip, const Path& video) {
    const Prediction prediction = recognizer.predict(clip, video);
    const bool is_sentence = recognizer.get_recognizer().network().is_for_sentences();
    Report report{to_json(prediction, is_sentence), std::format("{}\t{}", clip.string(), prediction.label)};
    report.json["path"] = clip.string();
    if (!prediction.mismatch.empty()) print_notice(std::format("{}: {}", clip.string(), prediction.mismatch));
    if (!is_sentence) report.text += std::format("\t{:.3f}", prediction.probability);
    if (is_sentence ? !prediction.mismatch.empty() : prediction.no_sign) report.text += "\tno_sign";
    return report;
  }

  static Report align(const api::FileRecognizer& recognizer, const Path& clip, const Path& video,
                      const Sentence& words) {
    const std::vector<Range> frames = recognizer.align(clip, video, words);
    Report report{{{"path", clip.string()}, {"glosses", words}, {"spans", serialize_spans(words, frames)}},
                  clip.string()};
    for (std::size_t i = 0; i < words.size(); ++i)
      report.text += std::format("\t{} {}-{}", words[i], frames[i].begin, frames[i].end);
    return report;
  }
};

struct StreamCommand {
  Path model;
  CommonOptions common;
  bool json = false;

  void add_options(CLI::App& app) {
    add_model_argument(app, model);
    common.add_decoding(app);
    common.add_clip_format(app);
    common.add_inference(app);
    add_json_flag(app, json);
  }

  int run() const {
    const Recognizer recognizer = api::open_recognizer(model, common.resolve());
    Stream stream = with_error_context(model, [&] { return Stream(recognizer); });
    int status = 0;
    std::string last_mismatch;
    const auto print_sign = [&](const Sign& sign) {
      if (!sign.mismatch.empty() && std::exchange(last_mismatch, sign.mismatch) != sign.mismatch)
        print_notice(std::format("at {:.2f} s: {}", sign.start, sign.mismatch));
      if (sign.is_cut)
        print_notice(
            std::format("at {:.2f} s: the movement is too long for one sign, and was cut", sign.start));
      Report{to_json(sign), std::format("{:.2f}\t{:.2f}\t{}{}", sign.start, sign.end, sign.label,
                                        sign.no_sign ? "\tno_sign" : "")}
          .print(json);
      require(std::fflush(stdout) == 0, "cannot write the signs to standard output");
    };
    const auto print_line_error = [&](std::int64_t line_number, const Error& error) {
      print_error(std::format("standard input, line {}: {}", line_number, error.what()));
      status = kBadInput;
    };
    platform::end_input_on_stop_signal();  // so that the pending signs are written
    std::ios::sync_with_stdio(false);      // or std::cin reads one byte at a time
    api::push_frame_lines(stream, std::cin, {print_sign, print_line_error});
    for (const Sign& sign : stream.finish()) print_sign(sign);
    require(!std::cin.bad(), "cannot read standard input");
    return status;
  }
};

struct PreprocessCommand {
  Path model, data, output;
  CommonOptions common;

  void add_options(CLI::App& app) {
    add_model_argument(app, model);
    common.add_data(app, data);
    app.add_option("X", output, ".npy file for [clips, frames, joints, channels]")->required();
    common.add_force(app);
    common.add_vit_and_cache(app);
    common.add_clip_format(app);
    common.add_processor(app);
  }

  int run() const {
    api::write_network_input(model, data, output, common.resolve());
    return 0;
  }
};

struct ForwardCommand {
  Path model, input, output;
  CommonOptions common;

  void add_options(CLI::App& app) {
    add_model_argument(app, model);
    app.add_option("X", input, ".npy input, [batch, frames, joints, channels]")->required();
    app.add_option("Y", output, ".npy file for the logits")->required();
    common.add_force(app);
    common.add_inference(app);
  }

  int run() const {
    api::write_logits(model, input, output, common.resolve());
    return 0;
  }
};

}  // namespace

void add_inference_commands(const CommandSet& commands) {
  commands.add<PredictCommand>("predict", "Predict the sign or the glosses in each clip");
  commands.add<StreamCommand>("stream", "Read one JSON frame per line, and write each sign as it ends");
  commands.add<PreprocessCommand>("preprocess", "Write the bare network's input for each clip");
  commands.add<ForwardCommand>("forward", "Run the bare network, with no preprocessing");
}

}  // namespace kinegraph::cli
