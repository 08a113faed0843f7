// frozen_defaults.json holds the value of every key that a model file may omit. Add a new key to it; never
// change a value.

#include "kinegraph/api/model_registry.hpp"
#include "support.hpp"

namespace {

Json read_frozen_defaults() {
  return parse_json(read_file(Path(__FILE__).replace_filename("frozen_defaults.json"), 1 << 20));
}

TensorFile make_untrained_file(const std::string& architecture, const Json& config) {
  return api::find_model_type(architecture)
      .create_untrained({architecture,
                         config,
                         make_one_hand_skeleton(),
                         {.features = "xy", .use_file_rate = false, .trim_empty = false},
                         2,
                         {"a", "b"}},
                        Random(1));
}

}  // namespace

TEST_CASE("every model's config has the frozen defaults") {
  Json configs;
  for (const std::string& name : api::list_model_names()) {
    Description description;
    api::find_model_type(name).complete_stored_config(description);
    configs[name] = parse_json(description.config.text);
  }
  CHECK(configs == read_frozen_defaults()["config"]);
}

TEST_CASE("recorded training settings have the frozen defaults") {
  Settings settings = default_settings<Continuous<float>>();
  restore_training_settings(
      {.architecture = "",
       .trained_with = Json{{"training", Json::object()}, {"augmentation", Json::object()}}},
      settings);
  CHECK(write_settings(settings.training) == read_frozen_defaults()["training"]);
  CHECK(write_settings(settings.augmentation) == read_frozen_defaults()["augmentation"]);
}

TEST_CASE("a description with only its required keys has the frozen defaults") {
  const TensorFile file{{},
                        {{"kinegraph_format", "1"},
                         {kChecksumKey, ""},
                         {"architecture", "\"a\""},
                         {"skeleton", "{}"},
                         {"channels", "2"},
                         {"vocabulary", "[]"}}};
  Json description = write_settings(parse_description(file));
  for (const char* key : {"architecture", "channels", "vocabulary"}) description.erase(key);
  CHECK(description == read_frozen_defaults()["description"]);
}

TEST_CASE("a model file opens without a top-level key or a nested one, but not without a required one") {
  const TemporaryDirectory directory;
  TensorFile file = make_untrained_file("isolated", {{"width", 8}});
  write_safetensors(directory / "whole", file);
  for (const char* key : {"history", "calibration", "units", "gloss_model", "trained_with"})
    file.metadata.erase(key);
  file.metadata["config"] = R"({"width": 8})";
  file.metadata["preprocessing"] = R"({"features": "xy", "rgb": {"stride": 4}})";
  write_safetensors(directory / "partial", file);
  CHECK(write_settings(Network::load(directory / "partial").description()) ==
        write_settings(Network::load(directory / "whole").description()));
  file.metadata.erase("vocabulary");
  write_safetensors(directory / "partial", file);
  check_contains(capture_error_message([&] { Network::load(directory / "partial"); }),
                 {"partial", "vocabulary"});
}

namespace {

/// A model whose default has changed since its files were first written.
struct Evolved : Isolated<float> {
  struct Config : BackboneConfig {
    Config() { taps = 3; }
  };
  Evolved(const Interface& data, const Config& config) : Isolated(data, config) {}
};

}  // namespace

TEST_CASE("a missing key takes its frozen default, and not the current one") {
  Description description;
  CHECK(parse_config<Evolved>(description).taps == 3);
  complete_stored_config<Evolved>(description);
  CHECK(parse_config<Evolved>(description).taps == 5);
}
