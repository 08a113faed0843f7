#include <cstdio>

#include "command.hpp"
#include "kinegraph/platform/descriptor.hpp"
#include "kinegraph/platform/process.hpp"
#include "kinegraph/platform/signals.hpp"
#include "report.hpp"

namespace kinegraph::cli {
namespace {

int run_command_line(int argument_count, char** arguments) {
  CLI::App app{"Graph neural networks for skeleton sequences, on CPUs.", "kinegraph"};
  app.set_version_flag("--version", KINEGRAPH_VERSION);
  app.require_subcommand(1);
  std::function<int()> selected;
  for (const auto add :
       {add_training_commands, add_evaluation_commands, add_inference_commands, add_bench_command,
        add_file_commands, add_video_commands, add_serve_command, add_draw_commands})
    add({&app, &selected});
  try {
    app.parse(argument_count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  const int status = selected();
  require(std::fflush(stdout) == 0, "cannot write the result to standard output");
  return status;
}

}  // namespace
}  // namespace kinegraph::cli

int main(int argument_count, char** arguments) {
  kinegraph::platform::reserve_standard_descriptors();
  kinegraph::platform::ignore_file_size_signal();
  kinegraph::platform::retain_freed_memory();
  try {
    return kinegraph::cli::run_command_line(argument_count, arguments);
  } catch (const std::bad_alloc&) {
    kinegraph::cli::print_error("out of memory");
  } catch (const std::exception& error) {
    kinegraph::cli::print_error(error.what());
  }
  return kinegraph::cli::kBadInput;
}
