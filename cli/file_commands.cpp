// The commands that need no model: info, convert and stitch.

#include "common_options.hpp"
#include "kinegraph/api/conversion.hpp"
#include "kinegraph/api/inspection.hpp"

namespace kinegraph::cli {
namespace {

std::string format_plain_text(const Json& value) {
  if (value.is_string()) return value;
  if (!value.is_structured())
    return value.is_number_float() ? std::format("{:g}", value.get<double>()) : value.dump();
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    const std::string part = item.value().is_array() ? item.value().dump() : format_plain_text(item.value());
    parts.push_back(value.is_object() ? item.key() + " " + part : part);
  }
  return join(parts);
}

Json describe_machine() {
  return {{"version", KINEGRAPH_VERSION},
          {"instruction_set", get_isa_name(get_current_isa())},
          {"threads", get_default_thread_count()},
          {"models", api::list_model_names()}};
}

struct InfoCommand {
  Path input;
  CommonOptions common;
  bool json = false;

  void add_options(CLI::App& app) {
    app.add_option("FILE", input, "A model, a clip, a manifest or a directory");
    common.add_columns(app);
    common.add_skeleton(app);
    common.add_clip_format(app);
    add_json_flag(app, json);
  }

  int run() const {
    const Json info = input.empty() ? describe_machine() : api::inspect_file(input, common.resolve());
    std::vector<std::string> lines;
    for (const auto& item : info.items()) {
      if (item.key() != "bad" && item.key() != "format")
        lines.push_back(item.key() + ": " + format_plain_text(item.value()));
    }
    const Json format = info.value("format", Json::object());
    if (!format.empty()) lines.emplace_back("format:");
    for (const auto& item : format.items()) {
      const Json& value = item.value()["value"];
      lines.push_back(std::format("  {}: {} ({})", item.key(),
                                  value.is_null() ? "unknown" : format_plain_text(value),
                                  format_plain_text(item.value()["reason"])));
    }
    const Json invalid = info.value("bad", Json::array());
    for (const Json& file : invalid) lines.push_back("bad: " + format_plain_text(file["reason"]));
    Report{info, join(lines, "\n")}.print(json);
    if (invalid.empty()) return 0;
    print_error(std::format("{}: {} of its clips cannot be used", input.string(), invalid.size()));
    return kBadInput;
  }
};

struct ConvertCommand {
  Path input, output;
  CommonOptions common;
  bool json = false;

  void add_options(CLI::App& app) {
    app.add_option("CLIP", input, "A keypoint file, or a directory of frames")->required();
    app.add_option("OUT", output, "The .npy file to write")->required();
    common.add_skeleton(app);
    common.add_force(app);
    common.add_clip_format(app);
    add_json_flag(app, json);
  }

  int run() const {
    const Json info = api::convert_clip(input, output, common.resolve());
    Report{info, std::format("wrote {} frames to {}", info["frames"].get<Index>(), output.string())}.print(
        json);
    return 0;
  }
};

struct StitchCommand {
  Path data, output_directory;
  Index sentence_count = 0, seed = 0;
  CommonOptions common;

  void add_options(CLI::App& app) {
    common.add_skeleton(app);
    common.add_data(app, data);
    app.add_option("--out", output_directory, "The directory for the clips and sentences.tsv")->required();
    common.add_force(app);
    app.add_option("--sentences", sentence_count, "How many (default: one for each clip)")
        ->check(in_range(1, 1'000'000));
    add_seed_option(app, seed);
    common.add_clip_format(app);
  }

  int run() const {
    const auto result =
        api::write_stitched_sentences(data, output_directory, sentence_count, seed, common.resolve());
    std::println("wrote {} synthetic sentences to {}", result.sentence_count, result.manifest.string());
    return 0;
  }
};

}  // namespace

void add_file_commands(const CommandSet& commands) {
  commands.add<InfoCommand>("info", "Describe a model, a clip, a data set or, with no file, this machine");
  commands.add<ConvertCommand>("convert", "Write any keypoint file as slr52, [frames, 52, 3]");
  commands.add<StitchCommand>("stitch", "Make synthetic sentences from single signs");
}

}  // namespace kinegraph::cli
