// The subcommands of draw.

#include "common_options.hpp"
#include "kinegraph/api/drawing.hpp"
#include "kinegraph/draw/skeletons.hpp"
#include "kinegraph/io/picture_output.hpp"

namespace kinegraph::cli {
namespace {

/// Adds --out to a `Drawing`, which has `add_options`, `draw` and `list_inputs`.
template <class Drawing>
struct DrawCommand {
  Drawing drawing;
  Path output;
  bool force = false;

  void add_options(CLI::App& app) {
    app.add_option("--out", output, "The file to write (default: standard output)");
    add_force_flag(app, force);
    drawing.add_options(app);
  }

  int run() const {
    if (output.empty()) {
      std::print("{}", drawing.draw());
      return 0;
    }
    require_drawing_output(output, {drawing.list_inputs(), force});
    write_file(output, {drawing.draw()});
    return 0;
  }
};

struct GraphDrawing {
  std::string skeleton = "slr52";
  Index hops;

  explicit GraphDrawing(Index default_hops) : hops(default_hops) {}

  void add_graph_options(CLI::App& app, const char* hops_help) {
    app.add_option("--skeleton", skeleton, "slr52 (default), hands42, hand21, or a JSON file");
    app.add_option("--hops", hops, hops_help)->check(in_range(1, 1024))->capture_default_str();
  }
  FileSet list_inputs() const { return {skeleton}; }
};

struct SkeletonDrawing : GraphDrawing {
  Index joint = 0;

  SkeletonDrawing() : GraphDrawing(4) {}

  void add_options(CLI::App& app) {
    add_graph_options(app, "The largest distance to show");
    app.add_option("--joint", joint, "The joint's index")->capture_default_str();
  }
  std::string draw() const { return draw::neighbours(api::read_skeleton(skeleton), joint, hops); }
};

struct AdjacencyDrawing : GraphDrawing {
  Index window = 1;

  AdjacencyDrawing() : GraphDrawing(1) {}

  void add_options(CLI::App& app) {
    add_graph_options(app, "k");
    app.add_option("--window", window, "Frames in the block matrix")->check(in_range(1, 64));
  }
  std::string draw() const {
    return draw::adjacency(api::read_skeleton(skeleton), static_cast<int>(hops), window);
  }
};

struct ClipDrawing {
  Path clip;
  Index seed = 0;
  CommonOptions common;

  void add_options(CLI::App& app) {
    app.add_option("CLIP", clip, "A keypoint file (default: a sign of the synthetic signer)");
    add_seed_option(app, seed);
    common.add_skeleton(app);
    common.add_clip_format(app);
  }
  FileSet list_inputs() const { return {clip, common.get_skeleton_path()}; }
  std::string draw() const {
    return clip.empty() ? api::draw_synthetic_sign(seed) : api::draw_clip(clip, common.resolve());
  }
};

template <auto Draw>
struct PredictionDrawing {
  Path model, clip;
  CommonOptions common;

  void add_options(CLI::App& app) {
    add_model_argument(app, model);
    app.add_option("CLIP", clip, "A keypoint file")->required();
    common.add_clip_format(app);
    common.add_inference(app);
  }
  FileSet list_inputs() const { return {model, clip}; }
  std::string draw() const { return Draw(model, clip, common.resolve()); }
};

struct TrainingDrawing {
  Path model;

  void add_options(CLI::App& app) { add_model_argument(app, model); }
  FileSet list_inputs() const { return {model}; }
  std::string draw() const { return api::draw_training_curves(model); }
};

struct ConfusionDrawing {
  Path model, data;
  CommonOptions common;

  void add_options(CLI::App& app) {
    add_model_argument(app, model);
    common.add_data(app, data);
    common.add_vit_and_cache(app);
    common.add_clip_format(app);
    common.add_inference(app);
  }
  FileSet list_inputs() const { return {model, data}; }
  std::string draw() const { return api::draw_confusion(model, data, common.resolve()); }
};

}  // namespace

void add_draw_commands(const CommandSet& commands) {
  const CommandSet drawings{
      commands.parent->add_subcommand("draw", "Draw a picture, as SVG")->require_subcommand(1),
      commands.selected};
  drawings.add<DrawCommand<SkeletonDrawing>>("skeleton", "A joint and its neighbours");
  drawings.add<DrawCommand<AdjacencyDrawing>>("adjacency", "A k-hop graph's matrix, or its block matrix");
  drawings.add<DrawCommand<ClipDrawing>>("clip", "A clip, animated");
  drawings.add<DrawCommand<PredictionDrawing<api::draw_attention>>>("attention",
                                                                    "What a model attends to in a clip");
  drawings.add<DrawCommand<PredictionDrawing<api::draw_alignment>>>("alignment",
                                                                    "The CTC alignment of a sentence");
  drawings.add<DrawCommand<TrainingDrawing>>("training", "The training curves of a model or a checkpoint");
  drawings.add<DrawCommand<ConfusionDrawing>>("confusion", "The confusion matrix");
}

}  // namespace kinegraph::cli
