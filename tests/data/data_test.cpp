#include "kinegraph/data/augmentation.hpp"
#include "kinegraph/data/stitching.hpp"
#include "kinegraph/data/synthetic.hpp"
#include "kinegraph/keypoints/decoding.hpp"
#include "support.hpp"

namespace {

/// The maximum distance between corresponding points. Infinite if only one of them is missing.
float compute_distance(const JointArray& a, const JointArray& b) {
  REQUIRE((a.size() == b.size() && a.width() == b.width()));
  float max_distance = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (is_missing(a.data()[i]) != is_missing(b.data()[i])) return INFINITY;
    if (!is_missing(a.data()[i])) max_distance = std::max(max_distance, length(a.data()[i] - b.data()[i]));
  }
  return max_distance;
}

/// Point j of frame t is at (j + 1, t + 1), with a third channel of 1.
Tensor<float> make_numbered_points(Index frames, Index joints, Index channels) {
  auto keypoints = make_filled_tensor<float>({frames, joints, channels}, 1);
  for (Index t = 0; t < frames; ++t) {
    for (Index j = 0; j < joints; ++j) {
      keypoints(t, j, 0) = static_cast<float>(j + 1);
      keypoints(t, j, 1) = static_cast<float>(t + 1);
    }
  }
  return keypoints;
}

JointArray extract_joints(const Tensor<float>& array, const Skeleton& skeleton,
                          const ClipFormat& format = {}) {
  return kinegraph::extract_joints(from_array(array, format), skeleton);
}

JointArray make_preprocessed_sign(Index sign) {
  return preprocess_clip(synthetic_sign(sign, Random(sign)), slr52(), {}).joints;
}

}  // namespace

TEST_CASE("MediaPipe's 75 points become slr52, and a missing hand keeps the body's wrist") {
  auto keypoints = make_numbered_points(2, 75, 2);
  for (Index j = 54; j < 75; ++j) keypoints(1, j, 0) = NAN;
  const JointArray joints = extract_joints(keypoints, slr52(), {"mediapipe75"});
  std::vector<float> sources;
  for (const Index j : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 30, 31, 51}) sources.push_back(joints(0, j).x - 1);
  CHECK(sources == std::vector<float>{0, 2, 5, 7, 8, 11.5, 11, 12, 13, 14, 33, 53, 54, 74});
  CHECK(joints(1, 31).x - 1 == 16);
  CHECK(is_missing(joints(1, 32)));
}

TEST_CASE("a third channel is confidence unless it is often negative or declared depth") {
  auto keypoints = make_numbered_points(1, 21, 3);
  keypoints(0, 4, 2) = 0;
  CHECK(is_missing(extract_joints(keypoints, make_one_hand_skeleton())(0, 4)));
  CHECK(!is_missing(extract_joints(keypoints, make_one_hand_skeleton(), {.channels = "xyz"})(0, 4)));
  keypoints(0, 5, 2) = keypoints(0, 6, 2) = -0.2F;
  CHECK(!is_missing(extract_joints(keypoints, make_one_hand_skeleton())(0, 4)));
  CHECK(is_missing(extract_joints(keypoints, make_one_hand_skeleton(), {.channels = "xyc"})(0, 4)));
}

TEST_CASE("(0, 0) is a missing point, except for the origin of centred data") {
  auto keypoints = make_numbered_points(1, 42, 2);
  keypoints(0, 0, 0) = keypoints(0, 0, 1) = 0;
  CHECK(is_missing(extract_joints(keypoints, make_two_hands_skeleton())(0, 0)));
  for (Index j = 1; j < 21; ++j) keypoints(0, j, 1) = -1;
  std::fill_n(&keypoints(0, 21, 0), 42, 0.0F);
  CHECK(extract_joints(keypoints, make_two_hands_skeleton())(0, 0) == Point(0, 0));
  CHECK(is_missing(extract_joints(keypoints, make_two_hands_skeleton())(0, 21)));
}

TEST_CASE("keypoints of invalid shape or value give descriptive errors") {
  check_contains(capture_error_message([] { extract_joints(make_numbered_points(3, 21, 2), slr52()); }),
                 {"21 joints", "52", "75"});
  check_contains(capture_error_message([] { from_array(make_numbered_points(3, 19, 2)); }),
                 {"19 joints", "hands42"});
  check_contains(capture_error_message([] { extract_joints(make_numbered_points(3, 52, 5), slr52()); }),
                 {"[3, 52, 5]"});
  check_contains(
      capture_error_message([] { extract_joints(make_numbered_points(3, 52, 2), slr52(), {"mediapipe75"}); }),
      {"expected 75"});
  check_contains(
      capture_error_message([] { extract_joints(make_filled_tensor<float>({3, 52, 2}, NAN), slr52()); }),
      {"missing"});
  check_contains(
      capture_error_message([] { extract_joints(make_filled_tensor<float>({3, 52, 2}, INFINITY), slr52()); }),
      {"inf"});
}

TEST_CASE("normalisation puts the neck at the origin and undoes any shift and scale") {
  Random random(1);
  for (Index sign = 0; sign < 10; ++sign) {
    JointArray joints = synthetic_sign(sign, random.fork(sign)), moved = joints;
    const auto scale = static_cast<float>(random.uniform(0.001, 3));
    for (Point& point : as_span(moved)) point = (point + Point(300, -70)) * scale;
    Skeleton skeleton = slr52();
    if (sign % 2 == 1) skeleton.torso.clear();
    normalise(joints, skeleton);
    normalise(moved, skeleton);
    CHECK(compute_distance(joints, moved) < 1e-3);
    if (sign % 2 == 1) continue;
    CHECK(length(joints(3, 5)) < 0.05);
    CHECK(std::abs(length(joints(3, 6) - joints(3, 7)) - 1) < 0.05);
  }
}

TEST_CASE("a missing joint follows its parent") {
  JointArray joints = make_missing_joints(5, 3);
  for (Index t = 0; t < 5; ++t) joints(t, 0) = {static_cast<float>(t * t), 0};
  joints(1, 1) = joints(1, 0) + Point(0, 1);
  joints(3, 1) = joints(3, 0) + Point(0, 3);
  fill_missing(joints, {"chain", {3, {{0, 1}, {1, 2}}}});
  CHECK(joints(0, 1) == Point(0, 1));
  CHECK(joints(2, 1) == Point(4, 2));
  CHECK(joints(4, 1) == Point(16, 3));
  CHECK(joints(2, 2) == joints(2, 1));
}

TEST_CASE("resampling is linear and keeps both ends") {
  const JointArray ramp = extract_joints(make_numbered_points(3, 21, 2), make_one_hand_skeleton());
  const JointArray resampled = resample(ramp, 5);
  for (Index t = 0; t < 5; ++t) CHECK(resampled(t, 0).y == doctest::Approx(1 + 0.5 * static_cast<double>(t)));
  CHECK(resample(resample(ramp, 1), 4)(3, 0) == ramp(1, 0));
}

TEST_CASE("the rich features of one joint") {
  JointArray joints = extract_joints(make_numbered_points(2, 21, 2), make_one_hand_skeleton());
  joints(0, 2) = joints(0, 1) + Point(3, 4);
  std::vector<float> features(joints.size() * 10);
  write_features(joints, make_one_hand_skeleton(), {}, features.data());
  CHECK(compute_relative_error(std::span(features).subspan(20, 10),
                               std::vector<float>{5, 5, 4, 4, 3, 4, 0.6F, 0.8F, -2, -3}) < 1e-4);
}

TEST_CASE("augmentation is seeded, bounded, and can be disabled") {
  const JointArray joints = make_preprocessed_sign(1), unaugmented = resample(joints, Preprocessing{}.frames);
  CHECK(compute_distance(augment(joints, slr52(), {}, Augmentation::none(), Random(1)).joints, unaugmented) <
        1e-6);
  const auto make_variant = [&](int seed) {
    return augment(joints, slr52(), {}, {.mirror = 0}, Random(seed)).joints;
  };
  for (int seed = 0; seed < 20; ++seed) {
    CHECK(compute_distance(make_variant(seed), make_variant(seed)) == 0);
    CHECK(compute_distance(make_variant(seed), unaugmented) > 0.01);
    CHECK(compute_distance(make_variant(seed), unaugmented) < 2);
  }
  JointArray mirrored = joints;
  mirror_joints(mirrored, slr52());
  CHECK(mirrored(4, 12) == Point(-joints(4, 33).x, joints(4, 33).y));
  mirror_joints(mirrored, slr52());
  CHECK(compute_distance(mirrored, joints) == 0);
}

TEST_CASE("hand tracking corrects swapped and duplicated hands") {
  Random random(4);
  JointArray expected = make_missing_joints(60, 42);
  for (Index t = 0; t < 60; ++t) {
    const float swing = std::sin(static_cast<float>(t) / 19);  // the hands cross in the middle of the clip
    for (Index j = 0; j < 21; ++j) {
      const Point finger = make_polar_point(0.02F * static_cast<float>(j), static_cast<float>(j));
      expected(t, j) = Point(2 - 2.2F * swing, 0) + finger;
      expected(t, 21 + j) = Point(-2 + 2.2F * swing, 1.5) - finger;
    }
  }
  JointArray tracked = expected;
  for (Index t = 0; t < 60; ++t) {
    const Index kept = 21 * random.uniform_index(2);
    if (random.bernoulli(0.2)) {
      std::copy_n(&expected(t, kept), 21, &tracked(t, 21 - kept));
      std::fill_n(&expected(t, 21 - kept), 21, kMissing);
    }
    if (random.bernoulli(0.5)) std::swap_ranges(&tracked(t, 0), &tracked(t, 21), &tracked(t, 21));
  }
  track_hands(tracked, make_two_hands_skeleton());
  CHECK(compute_distance(tracked, expected) == 0);
}

TEST_CASE("a stitched sentence contains its signs in order, with smooth transitions") {
  const std::vector<JointArray> signs{make_preprocessed_sign(0), make_preprocessed_sign(1),
                                      make_preprocessed_sign(2)};
  const Stitcher stitcher({signs.begin(), signs.end()});
  for (int seed = 0; seed < 20; ++seed) {
    const auto sentence = stitcher.sample_sentence(1, Random(seed));
    CHECK(std::ranges::count(sentence.signs, 1) > 0);
    CHECK(sentence.frames.back().end == get_frame_count(sentence.clip));
    CHECK(std::ranges::none_of(sentence.clip.joints, is_missing));
    for (std::size_t k = 0; k < sentence.signs.size(); ++k) {
      const JointArray& sign = signs[sentence.signs[k]];
      const auto [begin, end] = sentence.frames[k];
      const Point *first = sentence.clip.joints.data() + begin * 52,
                  *last = sentence.clip.joints.data() + end * 52;
      CHECK(std::search(sign.data(), sign.data() + sign.size(), first, last) != sign.data() + sign.size());
      if (k == 0) continue;
      const Index before = sentence.frames[k - 1].end - 1;
      const auto wrist = [&](Index t) { return sentence.clip.joints(t, 31); };
      CHECK(length(wrist(before + 1) - wrist(before)) < 0.2F * length(wrist(begin) - wrist(before)));
    }
  }
}

namespace {

/// A signer whose left arm hangs, and whose right arm is up in frames 10 to 19 of 30.
JointArray make_one_raised_arm() {
  JointArray joints = preprocess_clip(resample(synthetic_sign(0, Random(1)), 30), slr52(), {}).joints;
  for (Index t = 0; t < 30; ++t) {
    for (Index side = 0; side < 2; ++side) {
      const Index wrist = slr52().wrists[side];
      joints(t, 8 + side) = joints(t, 6 + side) + Point(0, 0.8F);
      const Point move =
          joints(t, 8 + side) + Point(0, side == 1 && t / 10 == 1 ? -0.7F : 0.7F) - joints(t, wrist);
      for (Index j = 0; j < kHandJoints; ++j) joints(t, wrist + j) += move;
    }
  }
  return joints;
}

}  // namespace

TEST_CASE("a resting hand is collapsed and a raised one is unchanged, for either y direction") {
  for (const float y_direction : {1.0F, -1.0F}) {
    JointArray before = make_one_raised_arm();
    for (Point& point : as_span(before)) point.y = y_direction * point.y;
    JointArray joints = before;
    const Range raised = hide_resting_hands(joints, slr52());
    CHECK((raised.begin == 10 && raised.end == 20));
    CHECK(joints(15, 40) == before(15, 40));
    CHECK(joints(15, 19) == before(15, 10));
    CHECK(joints(5, 40) == before(5, 31));
  }
}

TEST_CASE("idle frames are trimmed, however many there are") {
  const Skeleton hand = make_one_hand_skeleton();
  for (const Index idle : {5, 500}) {
    JointArray joints = make_missing_joints(2 * idle + 21, kHandJoints);
    Random random(1);
    for (Index t = 0; t < get_frame_count(joints); ++t) {
      const auto x = static_cast<float>(std::clamp<Index>(t - idle, 0, 20));
      for (Index j = 0; j < kHandJoints; ++j)
        joints(t, j) = {x + static_cast<float>(random.symmetric(0.1)), static_cast<float>(j)};
    }
    const Index kept = get_frame_count(preprocess_clip(joints, hand, {.hide_resting = true, .trim = true}));
    CHECK((kept >= 15 && kept <= 17));
  }
  CHECK(get_frame_count(preprocess_clip(resample(make_one_raised_arm(), 1), slr52(),
                                        {.hide_resting = true, .trim = true})) == 1);
}

TEST_CASE("a left-handed clip is mirrored only if either_hand is set") {
  const JointArray right = make_one_raised_arm();
  JointArray left = right;
  mirror_joints(left, slr52());
  const auto compute_distance = [&](const Preprocessing& preprocessing) {
    const auto a = make_test_time_views(right, slr52(), preprocessing),
               b = make_test_time_views(left, slr52(), preprocessing);
    REQUIRE((a.size() == 1 && b.size() == 1));
    const auto first = to_keypoints(a[0].joints), second = to_keypoints(b[0].joints);
    return compute_relative_error(as_span(first), as_span(second));
  };
  CHECK(compute_distance({.either_hand = true}) < 1e-5);
  CHECK(compute_distance({}) > 0.1);
  CHECK(make_test_time_views(slice_frames(right, {0, 5}), slr52(), {.either_hand = true}).size() == 2);
}

TEST_CASE("stitching keeps a small sign that is followed by the hand's drop") {
  JointArray sign = make_missing_joints(40, 21);
  for (Index t = 0; t < 40; ++t)
    std::fill_n(&sign(t, 0), 21, make_polar_point(0.05, static_cast<double>(t)) + Point(0, t < 37 ? 0 : 2));
  for (const Range frames : Stitcher(std::vector<StoredSample>{sign}).sample_sentence(0, Random(1)).frames)
    CHECK(frames.size() == 40);
}
