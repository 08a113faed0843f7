#pragma once

// A command is a struct of its options, with
//   void add_options(CLI::App&)   which binds them to the parser, and
//   int run() const               which returns the exit status, or throws an error about the input.
// Results go to stdout; progress and errors go to stderr.

#include <CLI/CLI.hpp>
#include <memory>

namespace kinegraph::cli {

inline constexpr int kBadInput = 1, kBadUsage = 2;

/// Collects commands, and remembers the one that the parser selects.
struct CommandSet {
  CLI::App* parent;
  std::function<int()>* selected;

  template <class Command>
  void add(const char* name, const char* help) const {
    const auto command = std::make_shared<Command>();
    CLI::App* app = parent->add_subcommand(name, help);
    command->add_options(*app);
    app->callback([command, target = selected] { *target = [command] { return command->run(); }; });
  }
};

// One for each file of commands.
void add_training_commands(const CommandSet& commands);
void add_evaluation_commands(const CommandSet& commands);
void add_inference_commands(const CommandSet& commands);
void add_bench_command(const CommandSet& commands);
void add_file_commands(const CommandSet& commands);
void add_video_commands(const CommandSet& commands);
void add_serve_command(const CommandSet& commands);
void add_draw_commands(const CommandSet& commands);

}  // namespace kinegraph::cli
