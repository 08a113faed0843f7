#pragma once

// A procedural signer, for demonstrations and tests. Its signs belong to no language, and accuracy on them
// says nothing about real ones.

#include <array>
#include <numbers>

#include "kinegraph/core/random.hpp"
#include "kinegraph/data/dataset.hpp"

namespace kinegraph {
namespace detail {

/// The motion of one hand in a sign: keyframes of wrist position, hand angle and finger curl.
struct Gesture {
  struct Keyframe {
    Point wrist;
    float angle;
    std::array<float, 5> curl;
  };
  std::array<Keyframe, 3> keyframes;

  static Gesture sample_random(Random& random) {
    const auto sample_uniform = [&](double low, double high) {
      return static_cast<float>(random.uniform(low, high));
    };
    Gesture gesture{};
    for (Keyframe& keyframe : gesture.keyframes) {
      keyframe.wrist = {sample_uniform(-0.1, 0.7), sample_uniform(-0.5, 0.8)};
      keyframe.angle = sample_uniform(-2.6, -0.6);
      for (float& curl : keyframe.curl) curl = random.bernoulli(0.5) ? 1 : 0;
    }
    return gesture;
  }

  static Gesture make_resting() {
    const Keyframe resting{{0.55F, 1.5F}, 1.6F, {0.3F, 0.3F, 0.3F, 0.3F, 0.3F}};
    return {{resting, resting, resting}};
  }

  /// Returns a copy with Gaussian noise on every keyframe.
  Gesture add_noise(Random& random) const {
    const auto sample_noise = [&](double size) { return static_cast<float>(size * random.normal()); };
    Gesture take = *this;
    for (Keyframe& keyframe : take.keyframes) {
      keyframe.wrist += Point{sample_noise(0.08), sample_noise(0.08)};
      keyframe.angle += sample_noise(0.2);
      for (float& curl : keyframe.curl) curl += sample_noise(0.15);
    }
    return take;
  }

  /// Writes an elbow and a hand at a time from 0 to 1. `side` is 1 for the left arm and -1 for the right.
  void write_pose(float time, float side, Point& elbow, Point* hand) const {
    const int first = time < 0.5F ? 0 : 1;
    const float weight =
        (1 - std::cos(std::numbers::pi_v<float> * (2 * time - static_cast<float>(first)))) / 2;
    const Keyframe &from = keyframes[first], &to = keyframes[first + 1];
    const float angle = std::lerp(from.angle, to.angle, weight);
    hand[0] = from.wrist + (to.wrist - from.wrist) * weight;
    for (Index finger = 0; finger < 5; ++finger) {
      const float curl = std::lerp(from.curl[finger], to.curl[finger], weight);
      const Point direction = make_polar_point(1, angle + 0.22F * static_cast<float>(finger - 2));
      Point* joints = hand + 1 + 4 * finger;
      joints[0] = hand[0] + direction * (finger == 0 ? 0.1F : 0.22F);
      // A finger curls toward the camera, so its bones are foreshortened and then reversed.
      for (int k = 1; k < 4; ++k)
        joints[k] = joints[k - 1] + direction * (0.07F * std::cos(curl * static_cast<float>(k)));
    }
    elbow = Point{0.6F, 0.65F} + hand[0] * 0.15F;
    elbow.x = side * elbow.x;
    for (Index j = 0; j < kHandJoints; ++j) hand[j].x = side * hand[j].x;
  }
};

}  // namespace detail

/// One recording of sign `sign`, as `slr52` in pixels. `take` samples the signer's scale, position and tempo,
/// the tracker's jitter, and the frames with a missing hand.
inline JointArray synthetic_sign(Index sign, Random take) {
  constexpr std::array<Point, 8> kHeadAndShoulders{{{0, -0.55F},
                                                    {0.09F, -0.66F},
                                                    {-0.09F, -0.66F},
                                                    {0.2F, -0.6F},
                                                    {-0.2F, -0.6F},
                                                    {0, 0},
                                                    {0.5F, 0},
                                                    {-0.5F, 0}}};
  Random sign_random = Random(0x5167).fork(sign);
  const auto right = detail::Gesture::sample_random(sign_random).add_noise(take);
  const auto left = (sign_random.bernoulli(0.5) ? detail::Gesture::sample_random(sign_random)
                                                : detail::Gesture::make_resting())
                        .add_noise(take);
  const auto width = static_cast<float>(take.uniform(150, 300));
  const Point neck{static_cast<float>(take.uniform(500, 780)), static_cast<float>(take.uniform(260, 340))};

  const Skeleton skeleton = slr52();
  JointArray joints = make_missing_joints(24 + take.uniform_index(25), skeleton.joints());
  for (Index t = 0; t < get_frame_count(joints); ++t) {
    const float time = static_cast<float>(t) / static_cast<float>(get_frame_count(joints) - 1);
    Point* points = &joints(t, 0);
    std::ranges::copy(kHeadAndShoulders, points);
    left.write_pose(time, 1, points[8], points + skeleton.wrists[0]);
    right.write_pose(time, -1, points[9], points + skeleton.wrists[1]);
    for (Index j = 0; j < skeleton.joints(); ++j) {
      points[j] = neck + points[j] * width +
                  Point{static_cast<float>(take.normal()), static_cast<float>(take.normal())};
    }
    for (const Index wrist : skeleton.wrists) {
      if (take.bernoulli(0.05)) std::fill_n(points + wrist, kHandJoints, kMissing);
    }
  }
  return joints;
}

/// `take_count` recordings of each of `sign_count` signs. `seed` changes the recordings, not the signs.
inline Dataset synthetic_signs(Index sign_count, Index take_count, std::uint64_t seed) {
  Dataset data{slr52(), {}};
  for (Index sign = 0; sign < sign_count; ++sign) {
    const std::string label = std::format("synthetic-{}", sign + 1);
    for (Index take = 0; take < take_count; ++take) {
      data.examples.push_back({synthetic_sign(sign, Random(seed).fork(sign).fork(take)),
                               {label},
                               std::format("{} take {}", label, take + 1)});
    }
  }
  return data;
}

}  // namespace kinegraph
