// The commands that write a model: demo, train, init and import.

#include "common_options.hpp"
#include "kinegraph/api/model_creation.hpp"
#include "progress_bar.hpp"

namespace kinegraph::cli {
namespace {

struct DemoCommand {
  std::optional<Index> seed;
  CommonOptions common;
  bool json = false;

  void add_options(CLI::App& app) {
    add_seed_option(app, seed);
    common.add_processor(app);
    add_json_flag(app, json);
  }

  int run() const {
    ProgressBar bar;
    const api::DemoResult result = api::run_demo(seed, bar.get_callback(), common.resolve());
    const Report signs = make_report(result.signs, false), sentences = make_report(result.sentences, true);
    Report{{{"synthetic", true}, {"isolated", signs.json}, {"continuous", sentences.json}},
           std::format("Synthetic signs, new takes: {}\nSynthetic sentences, new takes: {}", signs.text,
                       sentences.text)}
        .print(json);
    return 0;
  }
};

/// The other ranks, if an MPI launcher started this process as one of several.
std::unique_ptr<Team> join_team() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    const std::string size = platform::get_environment_variable(name);
    if (!size.empty() && size != "1") return load_module<MpiModule>().join();
  }
  return nullptr;
}

struct TrainCommand {
  api::TrainRequest request;
  std::string preset;
  CommonOptions common;
  bool json = false;

  void add_options(CLI::App& app) {
    api::SettingsRequest& settings = request.settings;
    common.add_data(app, request.data);
    add_new_model_options(app, settings, request.output);
    common.add_force(app);
    common.add_skeleton(app);
    app.add_option("--val", request.validation, "Data to score after each epoch, and to calibrate on");
    auto* from = app.add_option("--from", request.base_model, "A model to fine-tune");
    app.add_option("--views", settings.views, "Train the multi-view model, on these views")
        ->check(CLI::IsMember({"skeleton", "rgb", "both"}))
        ->excludes(from);
    common.add_vit_and_cache(app);
    app.add_option("--keyframes", settings.keyframes,
                   "Keep only each clip's keyframes, selected from this source")
        ->check(CLI::IsMember({"none", "skeleton", "video"}));
    app.add_flag("--no-mirror", settings.no_mirror, "For labels that depend on left and right");
    app.add_option("--preset", preset, "Start from the paper's recipe")->check(CLI::IsMember({"paper"}));
    app.add_option("--epochs", settings.epochs, "Passes over the data")->check(in_range(1, 1'000'000));
    app.add_option("--ngram", settings.ngram, "Store a gloss model of this order, learned from the sentences")
        ->check(in_range(0, 6));
    app.add_flag("--resume", request.resume,
                 "Fail if the checkpoint beside --out belongs to another run; this run's is always resumed");
    add_seed_option(app, settings.seed);
    common.add_clip_format(app);
    common.add_processor(app);
    add_json_flag(app, json);
  }

  int run() const {
    const auto team = join_team();
    ProgressBar bar;
    api::TrainRequest complete = request;
    complete.settings.paper_preset = !preset.empty();
    complete.team = team.get();
    complete.on_progress = bar.get_callback();
    const api::TrainResult result = api::train_model(complete, common.resolve());
    if (team && team->rank > 0) return 0;

    Report report{{{"model", request.output.string()}}, "saved " + request.output.string()};
    if (team)
      report.json["traffic"] = {
          {"ranks", team->size}, {"sums", team->reduction_count}, {"bytes", team->byte_count}};
    if (result.validation) {
      const Report validation = make_report(*result.validation, result.network.is_for_sentences());
      report.json["validation"] = validation.json;
      report.text += "; validation " + validation.text;
    }
    if (json) {
      report.print(json);
    } else {
      print_confirmation(report.text);
    }
    return 0;
  }
};

struct InitCommand {
  api::SettingsRequest settings;
  Path output;
  Index class_count = 0;
  CommonOptions common;

  void add_options(CLI::App& app) {
    add_new_model_options(app, settings, output)->required();
    common.add_force(app);
    common.add_skeleton(app);
    app.add_option("--classes", class_count, "Number of labels or glosses")
        ->required()
        ->check(in_range(1, 99'999));
    add_seed_option(app, settings.seed);
  }

  int run() const {
    api::init_model(settings, class_count, output, common.resolve());
    return 0;
  }
};

struct ImportCommand {
  api::SettingsRequest settings;
  Path weights, labels, output;
  CommonOptions common;

  void add_options(CLI::App& app) {
    app.add_option("WEIGHTS", weights, "The state_dict, saved as safetensors")->required();
    add_new_model_options(app, settings, output)->required();
    common.add_force(app);
    common.add_skeleton(app);
    app.add_option("--labels", labels, "A text file with one label per line, in the order of the logits");
  }

  int run() const {
    api::import_model(settings, weights, labels, output, common.resolve());
    return 0;
  }
};

}  // namespace

void add_training_commands(const CommandSet& commands) {
  commands.add<DemoCommand>("demo", "Train and evaluate on a built-in synthetic signer");
  commands.add<TrainCommand>("train", "Train a model");
  commands.add<InitCommand>("init", "Write an untrained model");
  commands.add<ImportCommand>("import", "Make a model from a PyTorch state_dict");
}

}  // namespace kinegraph::cli
