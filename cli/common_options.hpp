#pragma once

// The groups of options that several commands share. A command adds the groups that apply to it.

#include "command.hpp"
#include "kinegraph/api/settings_resolution.hpp"
#include "module_loader.hpp"
#include "report.hpp"

namespace kinegraph::cli {

inline CLI::Range in_range(Index low, Index high) { return {low, high}; }

inline void add_model_argument(CLI::App& app, Path& model) {
  app.add_option("MODEL", model, "A model file")->required();
}
inline void add_json_flag(CLI::App& app, bool& json) { app.add_flag("--json", json, "Report as JSON"); }
inline void add_force_flag(CLI::App& app, bool& force) {
  app.add_flag("--force", force, "Let the output replace an input, or a file of another kind");
}
inline void add_seed_option(CLI::App& app, auto& seed) {
  app.add_option("--seed", seed, "Random seed (default 0)");
}

/// Returns the option --model.
inline CLI::Option* add_new_model_options(CLI::App& app, api::SettingsRequest& settings, Path& output) {
  app.add_option("--out", output, "The model file to write")->required();
  app.add_option("--config", settings.config, "A JSON file of settings");
  return app.add_option("--model", settings.architecture, "Architecture")
      ->check(CLI::IsMember(api::list_model_names()));
}

/// The options that become an `api::TaskOptions`.
class CommonOptions {
 public:
  void add_processor(CLI::App& app) {
    app.add_option("--threads", threads_, "Threads to use (default: one for each core)")
        ->check(in_range(1, 1024));
    app.add_option("--isa", isa_, "Instruction set (default: the best available)")
        ->check(CLI::IsMember({"baseline", "avx2", "avx512"}));
  }

  void add_inference(CLI::App& app) {
    add_processor(app);
    app.add_option("--precision", precision_, "Arithmetic of inference")
        ->check(CLI::IsMember({"fp32", "int8"}))
        ->capture_default_str();
  }

  void add_skeleton(CLI::App& app) {
    app.add_option("--skeleton", skeleton_,
                   "A built-in skeleton, such as coco17, or a JSON file that describes your own");
  }

  void add_data(CLI::App& app, Path& data) {
    app.add_option("DATA", data, "A manifest, a table of clips, or a directory of label/clip")->required();
    add_columns(app);
  }

  void add_columns(CLI::App& app) {
    app.add_option("--path-column", task_.columns.path, "The manifest's column of clip files");
    auto* label = app.add_option("--label-column", task_.columns.label, "Its column of labels");
    app.add_option("--glosses-column", task_.columns.glosses, "Its column of sentences")->excludes(label);
  }

  void add_clip_format(CLI::App& app) {
    ClipFormat& format = task_.recognizer.format;
    const auto parse_frame_size = [&format](const std::string& size) {
      try {
        format.frame_size = FrameSize::parse(size);
      } catch (const Error& error) {
        throw CLI::ValidationError("--frame-size", error.what());
      }
    };
    app.add_option("--layout", format.layout,
                   "The order of an array's points, such as mediapipe75 (default: inferred from the array)");
    app.add_option_function<std::string>("--frame-size", parse_frame_size,
                                         "The video's WxH, which converts fractions of it to pixels");
    app.add_flag("--mirrored", format.mirrored, "The video was flipped horizontally, as a selfie is");
    app.add_option("--channels", format.channels, "Whether a third channel is confidence or depth")
        ->check(CLI::IsMember({"xyc", "xyz"}));
    app.add_option("--units", format.units, "What the coordinates count")
        ->check(CLI::IsMember({"pixels", "fractions", "other"}));
    app.add_option("--axes", format.axes,
                   "The directions of x and y, such as right,up; an image's are right,down")
        ->check(CLI::IsMember(std::vector<std::string>(kAxesChoices.begin(), kAxesChoices.end()))
                    .description(""));
    app.add_option("--missing", format.missing,
                   "The value of x and y that marks a lost point, besides NaN and 0");
    app.add_option("--fps", format.fps,
                   "Frames per second, for clips that state none (default: the model's, or 30)")
        ->check(CLI::Range(1.0, 1000.0));
  }

  void add_decoding(CLI::App& app) {
    app.add_option("--beam", task_.recognizer.beam, "Beam width for sentences; 1 is greedy")
        ->check(in_range(1, 4096))
        ->capture_default_str();
    app.add_option("--gloss-weight", task_.recognizer.gloss_weight,
                   "Weight of the model's n-gram gloss model, if it has one")
        ->check(CLI::Range(0.0, 100.0))
        ->capture_default_str();
  }

  void add_vit(CLI::App& app) {
    app.add_option("--vit", task_.vit_directory,
                   "The directory of a pretrained vision transformer, for the RGB view");
  }

  void add_vit_and_cache(CLI::App& app) {
    add_vit(app);
    app.add_option_function<std::string>(
        "--cache", [this](const std::string& directory) { task_.cache_directory = directory; },
        "Where its features are cached (default ~/.cache/kinegraph); \"\" disables the cache");
  }

  void add_force(CLI::App& app) { add_force_flag(app, task_.force); }

  bool is_fp32() const { return precision_ == "fp32"; }
  const Path& get_skeleton_path() const { return skeleton_; }

  /// Also selects the instruction set. `default_threads` applies without --threads.
  api::TaskOptions resolve(int default_threads = get_default_thread_count()) const {
    for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
      if (isa_ == get_isa_name(isa)) set_current_isa(isa);
    }
    api::TaskOptions task = task_;
    task.recognizer.threads = threads_.value_or(default_threads);
    task.recognizer.precision = is_fp32() ? Precision::fp32 : Precision::int8;
    if (!skeleton_.empty()) task.skeleton = api::read_skeleton(skeleton_);
    task.open_video = [](const Path& video, int threads) {
      return load_module<VideoModule>().open(video, threads);
    };
    task.recognizer.format.open_parquet = open_parquet_with_module;
    task.on_message = print_notice;
    return task;
  }

 private:
  api::TaskOptions task_;
  std::optional<int> threads_;
  std::string isa_, precision_ = "fp32";
  Path skeleton_;
};

}  // namespace kinegraph::cli
