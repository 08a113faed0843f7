// Files written by NumPy and by the safetensors package are read in tests/cli.

#include <fstream>

#include "kinegraph/io/import.hpp"
#include "kinegraph/io/manifest.hpp"
#include "kinegraph/kinegraph.hpp"
#include "kinegraph/train/settings.hpp"
#include "support.hpp"

namespace {

Description make_small_description() {
  return {"isolated", Json{{"width", 8}, {"joint_width", 2}}, make_one_hand_skeleton(), {.features = "xy"},
          2,          {"yes", "no \"thanks\"", "नमस्ते"}};
}

Isolated<float> make_small_model() {
  auto model = build_model<Isolated<float>>(make_small_description());
  randomise_parameters(model);
  return model;
}

}  // namespace

TEST_CASE("a .npy file round-trips, and any truncation is an error") {
  const TemporaryDirectory directory;
  auto tensor = make_filled_tensor<float>({2, 3, 2}, 1.5F);
  tensor(1, 2, 0) = -7;
  write_npy(directory / "a.npy", tensor);
  const std::string bytes = read_file(directory / "a.npy", 1000);
  CHECK(parse_npy(bytes) == tensor);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    check_contains(capture_error_message([&] { parse_npy(bytes.substr(0, size)); }), {"truncated"});
  }
  check_contains(capture_error_message([&] { read_npy(directory / "absent.npy"); }),
                 {"absent.npy", "No such file"});
  check_contains(capture_error_message([&] { read_file(directory / "a.npy", 10); }), {"at most 10"});
}

TEST_CASE("corrupt files give an error or a result, and never a crash") {
  const TemporaryDirectory directory;
  save_model(directory / "model", make_small_model(), make_small_description());
  write_npy(directory / "clip", make_filled_tensor<float>({2, 21, 2}, 1));
  const std::string model = read_file(directory / "model", 1 << 20),
                    clip = read_file(directory / "clip", 1 << 20);
  Random random(1);
  const auto corrupt_byte = [&](std::string bytes, Index header) {
    bytes[random.uniform_index(header)] =
        random.bernoulli(0.5) ? static_cast<char>(random.next_bits()) : "019-,[]"[random.uniform_index(7)];
    return bytes;
  };
  int rejected_count = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::ofstream(directory / "damaged", std::ios::binary)
        << corrupt_byte(model, static_cast<Index>(model.rfind("\"shape\"")));
    rejected_count += capture_error_message([&] {
                        Network::load(directory / "damaged");
                      }).starts_with((directory / "damaged").string())
                          ? 1
                          : 0;
    capture_error_message(
        [&] { extract_joints(from_array(parse_npy(corrupt_byte(clip, 80))), make_one_hand_skeleton()); });
  }
  CHECK(rejected_count > 150);
}

TEST_CASE("a model file keeps the weights and the whole description") {
  const TemporaryDirectory directory;
  const auto model = make_small_model();
  save_model(directory / "m", model, make_small_description());
  const Network loaded = Network::load(directory / "m");
  CHECK(loaded.description().vocabulary == make_small_description().vocabulary);
  CHECK(loaded.description().skeleton == make_one_hand_skeleton());
  CHECK(parse_json(loaded.description().config.text).contains("taps"));
  Context context;
  const auto x = make_filled_tensor<float>({1, 9, 21, 2}, 0.5F);
  CHECK(loaded.logits(x, context) == Network(model, make_small_description()).logits(x, context));
}

TEST_CASE("a model file that mismatches its description gives a descriptive error") {
  const TemporaryDirectory directory;
  const auto get_load_error = [&](const auto& mutate) {
    TensorFile file = to_file(make_small_model(), make_small_description());
    mutate(file);
    write_safetensors(directory / "odd", file);
    return capture_error_message([&] { Network::load(directory / "odd"); });
  };
  check_contains(get_load_error([](auto& f) { f.tensors["head.bias"] = make_filled_tensor<float>({4}, 0); }),
                 {"odd", "head.bias", "[4]", "expected [3]"});
  check_contains(get_load_error([](auto& f) { f.tensors.erase("head.bias"); }), {"no tensor head.bias"});
  check_contains(get_load_error([](auto& f) { f.tensors["extra"] = make_filled_tensor<float>({1}, 0); }),
                 {"extra"});
  check_contains(get_load_error([](auto& f) { f.tensors["head.bias"](1) = NAN; }), {"head.bias", "NaN"});
  check_contains(get_load_error([](auto& f) { f.metadata["kinegraph_format"] = "99"; }), {"version is 99"});
  check_contains(get_load_error([](auto& f) { f.metadata.clear(); }), {"kinegraph import"});
}

TEST_CASE("any bit flip in a model's weights or description is detected") {
  const TemporaryDirectory directory;
  save_model(directory / "model", make_small_model(), make_small_description());
  const std::string model = read_file(directory / "model", 1 << 20);
  Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    std::string bytes = model;
    bytes[trial == 0 ? model.find("yes") : random.uniform_index(std::ssize(bytes))] ^=
        static_cast<char>(1 << random.uniform_index(8));
    std::ofstream(directory / "damaged", std::ios::binary) << bytes;
    check_contains(capture_error_message([&] { Network::load(directory / "damaged"); }), {"damaged: "});
  }
}

TEST_CASE("a description cannot allocate much more memory than its file has") {
  TensorFile file = to_file(make_small_model(), make_small_description());
  Description description = make_small_description();
  description.config = Json{{"width", 2048}, {"taps", 63}};
  check_contains(
      capture_error_message([&] { build_model<Isolated<float>>(description, get_parameter_limit(file)); }),
      {"too large for its file"});
}

TEST_CASE("a clip round-trips through the temporary file") {
  const Index before = StoredSample::budget.exchange(0);
  JointArray joints = make_missing_joints(3, 2);
  joints(2, 1) = {1, 2, 3};
  const StoredSample first = Sample({}, RgbArray(5, 2, 7)), second = Sample(joints, RgbArray(3, 4, 9), 25);
  StoredSample::budget = before;
  CHECK((first.load().joints.empty() && first.load().rgb == RgbArray(5, 2, 7)));
  CHECK((second.load().rgb == RgbArray(3, 4, 9) && second.load().fps == 25));
  CHECK((second.load().joints(2, 1) == joints(2, 1) && is_missing(second.load().joints(2, 0))));
}

TEST_CASE("settings reject unknown names and wrong types") {
  const auto get_error = [](const std::string& source) {
    Settings settings;
    return capture_error_message([&] { read_settings(parse_json(source), settings, ""); });
  };
  check_contains(get_error(R"({"training": {"epoch": 3}})"), {"\"epoch\" in training", "epochs"});
  check_contains(get_error(R"({"training": {"epochs": 2.5}})"), {"training.epochs", "whole number"});
  CHECK(get_error(R"({"training": {"epochs": 3.0}} // saved by a spreadsheet)") == "(no error)");
  check_contains(get_error(std::string(100, '[')), {"nested"});
}

TEST_CASE("a manifest parses identically in every encoding and dialect") {
  const TemporaryDirectory directory;
  std::string utf16 = "\xff\xfe";
  for (const char letter : std::string("path\tlabel\r\nclips/a.npy\tthank you\r\nb.npy\tsay \"x, y\"\r\n"))
    utf16 += {letter, '\0'};
  for (const std::string& source : std::vector<std::string>{
           "path\tlabel\nclips/a.npy\tthank you\nb.npy\tsay \"x, y\"\n",
           "\xef\xbb\xbfPath,LABEL\r\nclips\\a.npy, thank you \r\nb.npy,\"say \"\"x, y\"\"\"",
           "My signs\n\nsigner;label;path;\n;;;\n1;thank you;clips/a.npy;\n\n2;\"say \"\"x, y\"\"\";b.npy\n",
           "label\tnote\tpath\rthank\xc2\xa0you\t\tclips/a.npy\rsay \"x, y\"\t\tb.npy\r", utf16}) {
    write_file(directory / "m.csv", {source});
    const Manifest manifest = read_manifest(directory / "m.csv");
    REQUIRE(manifest.entries.size() == 2);
    CHECK(manifest.entries[0].path == directory / "clips/a.npy");
    CHECK(manifest.entries[0].words == std::vector<std::string>{"thank you"});
    CHECK(manifest.entries[1].words == std::vector<std::string>{"say \"x, y\""});
  }
}

TEST_CASE("a bad manifest names the line and the reason") {
  const TemporaryDirectory directory;
  const auto get_error = [&](std::string_view source) {
    write_file(directory / "m.csv", {source});
    return capture_error_message([&] { load_dataset(read_manifest(directory / "m.csv")); });
  };
  check_contains(get_error("a.npy,yes\n"), {"m.csv", "no header"});
  check_contains(get_error("path,note\na.npy,yes\n"), {"label or glosses"});
  check_contains(get_error("path,label\r\n\r\na.npy,yes, please\r\n"), {"line 3", "3 cells"});
  check_contains(get_error("path,label\na.npy,\n"), {"line 2", "no label"});
  check_contains(get_error("path,label\na.npy,\"yes\nb.npy,no\n"), {"line 2", "quote"});
  check_contains(get_error("path,label\na.npy,caf\xe9\n"), {"line 2", "UTF-8"});
  check_contains(get_error("path,label\n"), {"no clips"});
  check_contains(get_error("path,label\ngone.npy,yes\n"), {"m.csv line 2", "gone.npy", "No such file"});
}

TEST_CASE("writing follows a symlink, and never replaces a directory") {
  const TemporaryDirectory directory;
  write_file(directory / "real", {"old"});
  std::filesystem::create_symlink(directory / "real", directory / "link");
  write_file(directory / "link", {"ne", "w"});
  CHECK(read_file(directory / "real", 10) == "new");
  check_contains(capture_error_message([&] { write_file(directory / ".", {"x"}); }), {"not a regular file"});
  check_contains(capture_error_message([&] { require_writable(directory / "absent/m"); }),
                 {"absent/m", "not writable"});
}
