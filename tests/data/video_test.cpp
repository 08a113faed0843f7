#include <sstream>

#include "kinegraph/data/augmentation.hpp"
#include "kinegraph/data/synthetic.hpp"
#include "kinegraph/data/video_keyframes.hpp"
#include "kinegraph/io/container_size.hpp"
#include "kinegraph/io/feature_cache.hpp"
#include "support.hpp"

TEST_CASE("each segment gives its sharp frame of most information") {
  // The difference peaks at 2, 5 and 7. Frame 3 would be selected if it were sharp, and 5 and 6 are both
  // blurred.
  const std::vector<FrameMeasure> frames{{0, 10, 1}, {1, 10, 2}, {5, 10, 1}, {2, 3, 9}, {3, 10, 2},
                                         {9, 2, 1},  {1, 2, 1},  {4, 10, 3}, {2, 10, 3}};
  CHECK(choose_keyframes(frames) == std::vector<Index>{1, 4, 7});
  CHECK(choose_keyframes(frames, {.most = 2}) == std::vector<Index>{1, 7});
  CHECK(choose_keyframes(frames, {.sharpness = 0}) == std::vector<Index>{1, 3, 5, 7});
  CHECK(choose_keyframes(std::span(frames).first(1)) == std::vector<Index>{0});
}

TEST_CASE("any clip has 1 to 40 keyframes, in order, and none in which every joint is missing") {
  Random random(3);
  for (int trial = 0; trial < 20; ++trial) {
    JointArray joints = resample(synthetic_sign(trial, random.fork(trial)), 3 + random.uniform_index(400));
    for (Point& point : as_span(joints)) point.x += static_cast<float>(random.normal());
    const Index missing_frame = random.uniform_index(get_frame_count(joints));
    std::fill_n(&joints(missing_frame, 0), get_joint_count(joints), kMissing);
    const auto keyframes = keyframes_of(joints);
    CHECK((!keyframes.empty() && keyframes.size() <= 40 && keyframes.back() < get_frame_count(joints)));
    CHECK(std::ranges::adjacent_find(keyframes, std::greater_equal<>()) == keyframes.end());
    CHECK(std::ranges::count(keyframes, missing_frame) == 0);
  }
}

TEST_CASE("sums over pixels equal scalar loops, at any size") {
  Random random(4);
  for (const Index width : {1, 2, 3, 19, 64, 65, 67, 200}) {
    std::vector<std::uint8_t> pixels(2 * 5 * width);
    for (auto& pixel : pixels)
      pixel = static_cast<std::uint8_t>(random.bernoulli(0.5) ? 255 * random.uniform_index(2)
                                                              : random.uniform_index(256));
    const Grey a{pixels.data(), 5, width}, b{pixels.data() + 5 * width, 5, width};
    constexpr int kFilter[3][3] = {{1, 4, 1}, {4, -20, 4}, {1, 4, 1}};
    double difference = 0, laplacian = 0;
    std::array<std::uint32_t, 256> counts{};
    for (Index i = 0; i < 5 * width; ++i) {
      const Index y = i / width, x = i % width;
      difference += std::abs(a(y, x) - b(y, x));
      ++counts[a(y, x)];
      int sum = 0;
      for (int k = 0; k < 9 && y < 3 && x + 2 < width; ++k)
        sum += kFilter[k / 3][k % 3] * a(y + k / 3, x + k % 3);
      laplacian += std::abs(sum);
    }
    for_each_isa([&] {
      CHECK(kernels::sum_absolute_differences(a, b) == difference);
      CHECK(kernels::sum_absolute_laplacian(a) == laplacian);
      CHECK(kernels::compute_histogram(a) == counts);
    });
  }
  const std::array<std::uint8_t, 4> levels{0, 0, 7, 9};
  CHECK(compute_entropy({levels.data(), 2, 2}) == 1.5);
}

TEST_CASE("resizing keeps a uniform colour, and averages stripes") {
  const Picture uniform = resize_picture(make_picture(7, 13, 200), 16, 5);
  CHECK((get_dimensions(uniform) == Dimensions{16, 5, 3} && std::ranges::count(uniform, 200) == 16 * 5 * 3));
  Picture stripes = make_picture(1, 12);
  for (Index x = 0; x < 12; x += 2) stripes(0, x, 1) = 100;
  CHECK(resize_picture(stripes, 1, 6)(0, 3, 1) == 50);
}

TEST_CASE("an RGB view does not change the joints, and stays synchronised with them") {
  const JointArray joints = synthetic_sign(2, Random(1));
  RgbArray rgb(get_frame_count(joints), 2, 7);
  for (Index t = 0; t < get_frame_count(rgb); ++t) rgb(t, 0) = static_cast<float>(t);
  Preprocessing joints_only{.hide_resting = true, .trim = true, .either_hand = true}, both = joints_only;
  both.rgb.features = 2;
  const Sample a =
      augment(preprocess_clip(joints, slr52(), joints_only), slr52(), joints_only, {}, Random(2));
  const Sample b = augment(preprocess_clip({joints, rgb}, slr52(), both), slr52(), both, {}, Random(2));
  CHECK((a.joints == b.joints && a.rgb.empty()));
  Context context;
  const auto x = collate_batch({&b, 1}, slr52(), both, context);
  REQUIRE(x.channels == 52 * 10 + 2);
  CHECK((x(0, 520) < x(12, 520) && x(12, 520) < x(23, 520) && x(12, 521) == 7));
  check_contains(capture_error_message([&] { preprocess_clip(joints, slr52(), both); }), {"RGB view"});
  check_contains(capture_error_message([&] { preprocess_clip({joints, RgbArray(3, 2)}, slr52(), both); }),
                 {"3 of RGB"});
}

TEST_CASE("a sample with only an RGB view is resampled and collated") {
  RgbArray rgb(2, 1);
  rgb(1, 0) = 8;
  const Preprocessing preprocessing{.trim = true, .frames = 5, .rgb = {.features = 1}};
  const auto views = make_test_time_views({{}, rgb}, make_absent_skeleton(), preprocessing);
  Context context;
  const auto x = collate_batch(views, make_absent_skeleton(), preprocessing, context);
  CHECK(copy_to_vector(x.values()) == std::vector<float>{0, 2, 4, 6, 8});
}

TEST_CASE("a transport stream's size is a whole number of packets, in each packet format") {
  for (const auto& [packet_size, sync_offset] : {std::pair{188, 0}, {192, 4}, {204, 0}}) {
    std::string packet(packet_size, '\xff'), bytes;
    packet[sync_offset] = 0x47;
    for (int i = 0; i < 20; ++i) bytes += packet;
    for (int missing_bytes = 0; missing_bytes < packet_size; ++missing_bytes) {
      std::istringstream in(bytes.substr(0, bytes.size() - missing_bytes));
      CHECK(read_container_size(in, "mpegts") == std::ssize(bytes));
    }
  }
}

TEST_CASE("a live recording declares no size") {
  const auto read_size = [](const std::string& bytes, const char* demuxer) {
    std::istringstream in(bytes);
    return read_container_size(in, demuxer);
  };
  const std::string matroska = "\x1a\x45\xdf\xa3\x80\x18\x53\x80\x67";
  CHECK(read_size(matroska + "\x41\x01", "matroska") == 11 + 257);
  CHECK(read_size(matroska + "\x01" + std::string(7, '\xff'), "matroska") == std::nullopt);
  CHECK(read_size("RIFF\xff\xff\xff\x01", "avi") == 8 + 0x1ffffff);
  CHECK(read_size("RIFF\xff\xff\xff\xff", "avi") == std::nullopt);
}

TEST_CASE("the feature cache evicts its least recently used entries, and no other file") {
  const TemporaryDirectory directory;
  const auto features = make_filled_tensor<float>({10, 10}, 1);
  const Path other_file = directory / "12345678901234567890.npy";
  write_npy(other_file, features);
  const auto entry_bytes = static_cast<std::int64_t>(std::filesystem::file_size(other_file));

  const FeatureCache cache(directory / "", 3 * entry_bytes);
  for (const char* key : {"a", "b", "c"}) cache.write_entry(key, features);
  for (const char* key : {"a", "b", "c", "a"}) CHECK(cache.read_entry(key) == features);
  cache.write_entry("d", features);
  cache.write_entry("oversized", make_filled_tensor<float>({100, 10}, 1));
  for (const char* key : {"b", "oversized"}) CHECK(!cache.read_entry(key).has_value());
  for (const char* key : {"a", "c", "d"}) CHECK(cache.read_entry(key).has_value());

  CHECK(!FeatureCache(directory / "", 0).read_entry("d").has_value());
  CHECK(std::filesystem::exists(other_file));
}
