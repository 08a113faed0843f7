// The bench command.

#include "common_options.hpp"
#include "kinegraph/api/benchmarking.hpp"
#include "kinegraph/platform/process.hpp"

namespace kinegraph::cli {
namespace {

struct BenchCommand {
  Path model, clip;
  api::BenchmarkRequest request;
  CommonOptions common;
  bool read = false, train = false, json = false;

  void add_options(CLI::App& app) {
    add_model_argument(app, model);
    app.add_option("--frames", request.frame_count, "Frames in a clip (default: the model's)")
        ->check(in_range(1, 65'536));
    app.add_option("--batch", request.batch_size, "Clips in the batch")
        ->check(in_range(1, 65'536))
        ->capture_default_str();
    app.add_option("--seconds", request.seconds, "How long to measure")
        ->check(CLI::Range(0.0, 3600.0))
        ->capture_default_str();
    app.add_option("--clip", clip, "Time all of predict, on copies of this clip");
    app.add_flag("--read", read, "Time reading the file, which is a clip and not a model");
    app.add_flag("--train", train, "Time a training step, optimiser included");
    common.add_clip_format(app);
    common.add_inference(app);
    add_json_flag(app, json);
    app.parse_complete_callback([this] {
      if (train && !common.is_fp32()) throw CLI::ValidationError("--precision", "training is in fp32");
    });
  }

  int run() const {
    const auto [workload, median_ms] = measure(common.resolve());
    const double peak_mib = static_cast<double>(platform::get_peak_memory_bytes()) / (1 << 20);
    Report{{{"median_ms", median_ms}, {"peak_mib", peak_mib}},
           std::format("{}: median {:.3f} ms, peak {:.0f} MiB", workload, median_ms, peak_mib)}
        .print(json);
    return 0;
  }

  /// Returns a description of the workload, and its median time.
  std::pair<std::string, double> measure(const api::TaskOptions& options) const {
    if (read) return {"reading", api::time_reading(model, request, options)};
    if (std::filesystem::is_directory(model))
      return {std::format("vision transformer, batch {}", request.batch_size),
              api::time_vit(model, request, options)};
    if (!clip.empty())
      return {std::format("from file to prediction, batch {}", request.batch_size),
              api::time_prediction(model, clip, request, options)};
    const auto [median_ms, frame_count] = api::time_network(model, train, request, options);
    return {std::format("{}, batch {}, {} frames, {} threads, {}", train ? "training step" : "inference",
                        request.batch_size, frame_count, options.get_thread_count(),
                        get_isa_name(get_current_isa())),
            median_ms};
  }
};

}  // namespace

void add_bench_command(const CommandSet& commands) { commands.add<BenchCommand>("bench", "Time one batch"); }

}  // namespace kinegraph::cli
