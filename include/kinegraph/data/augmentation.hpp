#pragma once

// Label-preserving random transforms: tempo, camera, body proportions and dominant hand.

#include <numbers>

#include "kinegraph/core/random.hpp"
#include "kinegraph/preprocess/pipeline.hpp"

namespace kinegraph {

/// The maximum magnitude of each transform. Lengths are in shoulder widths, and angles in radians.
struct Augmentation {
  double crop = 0.07;   ///< the fraction of a clip cropped from each end
  double warp = 0.4;    ///< the amplitude of the time warp
  double tempo = 0.45;  ///< the change in a clip's length, for variable-length input
  double rotation = 0.15, stretch = 0.25, shift = 0.15;              ///< of the whole body
  double hand_rotation = 0.3, hand_stretch = 0.4, hand_shift = 0.1;  ///< of each hand, about its wrist
  double build = 0.12;                                               ///< the offset of each non-hand joint
  double bones = 0.2;   ///< the rotation and scaling of each hand bone
  double gaps = 0.5;    ///< the fraction of frames in which each hand is dropped
  double swaps = 0.5;   ///< without a body, the probability of swapping the hands in a frame range
  double lost = 0.2;    ///< the probability of collapsing a hand for a long frame range
  double mirror = 0.5;  ///< the probability of a horizontal flip

  static Augmentation none() {
    Augmentation result;
    result.visit([](const char*, double& value) { value = 0; });
    return result;
  }

  void visit(this auto& self, auto&& f) {
    f("crop", self.crop);
    f("warp", self.warp);
    f("tempo", self.tempo);
    f("rotation", self.rotation);
    f("stretch", self.stretch);
    f("shift", self.shift);
    f("hand_rotation", self.hand_rotation);
    f("hand_stretch", self.hand_stretch);
    f("hand_shift", self.hand_shift);
    f("build", self.build);
    f("bones", self.bones);
    f("gaps", self.gaps);
    f("swaps", self.swaps);
    f("lost", self.lost);
    f("mirror", self.mirror);
  }

  void set_frozen_defaults() {
    *this = {.crop = 0.07,
             .warp = 0.4,
             .tempo = 0.45,
             .rotation = 0.15,
             .stretch = 0.25,
             .shift = 0.15,
             .hand_rotation = 0.3,
             .hand_stretch = 0.4,
             .hand_shift = 0.1,
             .build = 0.12,
             .bones = 0.2,
             .gaps = 0.5,
             .swaps = 0.5,
             .lost = 0.2,
             .mirror = 0.5};
  }

  void check() const {
    visit([](const char* name, double value) { require_in_range(name, value, 0, 1); });
    require_in_range("crop", crop, 0, 0.45);
  }
};

namespace detail {

/// An affine map, defined by the images of the unit vectors and the origin.
struct Affine {
  Point x{1, 0}, y{0, 1}, origin{}, z{0, 0, 1};

  /// Each axis is rotated by nearly the same angle, which adds a small shear, and scaled independently.
  static Affine sample_random(Random& random, double rotation, double stretch, double shift) {
    const double angle = random.symmetric(rotation);
    const auto axis = [&] {
      const double factor = std::exp(random.symmetric(stretch));
      return make_polar_point(factor, angle + random.symmetric(stretch / 2));
    };
    const auto offset = [&] { return static_cast<float>(random.symmetric(shift)); };
    return {axis(), axis().rotate_by({0, 1}), {offset(), offset()}};
  }

  Point operator()(Point point) const { return x * point.x + y * point.y + z * point.z + origin; }
};

inline Sample warp_time(const Sample& sample, const Preprocessing& preprocessing, const Augmentation& limits,
                        Random& random) {
  const double begin = random.uniform(0, limits.crop), end = 1 - random.uniform(0, limits.crop);
  const std::array amplitudes{random.symmetric(limits.warp), random.symmetric(limits.warp),
                              random.symmetric(limits.warp)};
  const double frames =
      static_cast<double>(preprocessing.get_output_frame_count(get_frame_count(sample), sample.fps)) *
      (end - begin) * std::exp(random.symmetric(limits.tempo));
  return resample(
      sample, preprocessing.frames > 0 ? preprocessing.frames : std::max<Index>(std::lround(frames), 1),
      [&](double position) {
        double warped = position;
        for (int k = 1; k <= 3; ++k)
          warped += amplitudes[k - 1] * std::sin(k * std::numbers::pi * position) / (k * std::numbers::pi);
        return begin + (end - begin) * warped;
      });
}

/// Rotates and scales each hand bone, and applies a random affine transform to each hand about its wrist.
inline void reshape_hands(JointArray& joints, const Skeleton& skeleton, const Augmentation& limits,
                          Random& random) {
  const auto parents = skeleton.find_parents(), roots = skeleton.find_part_roots();
  const JointArray original = joints;
  std::vector<Affine> transforms(skeleton.joints());
  for (const Index joint : skeleton.sort_topologically()) {
    if (!skeleton.is_wrist(roots[joint])) continue;
    if (joint == roots[joint]) {
      transforms[joint] =
          Affine::sample_random(random, limits.hand_rotation, limits.hand_stretch, limits.hand_shift);
      for (Index t = 0; t < get_frame_count(joints); ++t) joints(t, joint) += transforms[joint].origin;
      continue;
    }
    const Affine& hand = transforms[roots[joint]];
    const double stretch = std::exp(random.symmetric(limits.bones));
    const Point change = make_polar_point(stretch, random.symmetric(limits.bones));
    const Affine transform{hand.x.rotate_by(change), hand.y.rotate_by(change)};
    for (Index t = 0; t < get_frame_count(joints); ++t) {
      joints(t, joint) =
          joints(t, parents[joint]) + transform(original(t, joint) - original(t, parents[joint]));
    }
  }
}

/// Simulates tracking loss: drops each hand for a few frames at a time, and interpolates the gaps.
inline void apply_hand_dropout(JointArray& joints, const Skeleton& skeleton, const Augmentation& limits,
                               Random& random) {
  constexpr Index kMaxGapFrames = 7;
  const auto roots = skeleton.find_part_roots();
  for (const Index wrist : skeleton.wrists) {
    const double chance = random.uniform(0, limits.gaps) * 2 / (kMaxGapFrames + 1);
    for (Index t = 1, gap_end = 0; t < get_frame_count(joints); ++t) {
      if (t >= gap_end && random.bernoulli(chance)) gap_end = t + 1 + random.uniform_index(kMaxGapFrames);
      for (Index j = 0; j < skeleton.joints() && t < gap_end; ++j) {
        // With a body, the tracker still reports the wrist.
        if (roots[j] == wrist && (j != wrist || skeleton.torso.empty())) joints(t, j) = kMissing;
      }
    }
  }
  fill_missing(joints, skeleton);
}

/// Simulates the left/right confusion of a hands-only tracker.
inline void swap_hands(JointArray& joints, const Skeleton& skeleton, const Augmentation& limits,
                       Random& random) {
  for (int i = 0; i < 3 && random.bernoulli(limits.swaps); ++i) {
    const Index first = random.uniform_index(get_frame_count(joints)),
                last = first + random.uniform_index(1 + get_frame_count(joints) / 3);
    for (Index t = first; t <= std::min(last, get_frame_count(joints) - 1); ++t)
      swap_sides(&joints(t, 0), skeleton.mirror_pairs);
  }
}

/// Collapses a hand to its wrist, so that the network must use its trajectory and the other hand.
inline void apply_hand_shape_dropout(JointArray& joints, const Skeleton& skeleton, const Augmentation& limits,
                                     Random& random) {
  const auto roots = skeleton.find_part_roots();
  const Index frames = get_frame_count(joints);
  for (const Index wrist : skeleton.wrists) {
    if (!random.bernoulli(limits.lost)) continue;
    const Index middle = random.uniform_index(frames),
                half_length = (frames / 3 + random.uniform_index(frames)) / 2;
    for (Index t = std::max<Index>(middle - half_length, 0); t < std::min(frames, middle + half_length);
         ++t) {
      for (Index j = 0; j < skeleton.joints(); ++j) joints(t, j) = joints(t, roots[j] == wrist ? wrist : j);
    }
  }
}

/// Adds a constant random offset to each non-hand joint.
inline void jitter_body_joints(JointArray& joints, const Skeleton& skeleton, const Augmentation& limits,
                               Random& random) {
  const auto roots = skeleton.find_part_roots();
  for (Index j = 0; j < skeleton.joints() && !skeleton.wrists.empty(); ++j) {
    if (skeleton.is_wrist(roots[j])) continue;
    const Point offset = Affine::sample_random(random, 0, 0, limits.build).origin;
    for (Index t = 0; t < get_frame_count(joints); ++t) joints(t, j) += offset;
  }
}

/// Applies every transform except the time warp.
inline void augment_joints(JointArray& joints, const Skeleton& skeleton, const Preprocessing& preprocessing,
                           const Augmentation& limits, Random& random) {
  if (limits.gaps > 0) apply_hand_dropout(joints, skeleton, limits, random);
  reshape_hands(joints, skeleton, limits, random);
  if (preprocessing.track_hands && is_two_hands(skeleton)) swap_hands(joints, skeleton, limits, random);
  if (!skeleton.torso.empty()) apply_hand_shape_dropout(joints, skeleton, limits, random);
  jitter_body_joints(joints, skeleton, limits, random);

  const Point centre = compute_centre(joints, preprocessing);
  const auto transform = Affine::sample_random(random, limits.rotation, limits.stretch, limits.shift);
  for (Point& point : as_span(joints)) point = transform(point - centre) + centre;
  if (skeleton.dimensions == 3) {  // the camera also moves around the signer
    const Point direction = make_polar_point(1, random.symmetric(2 * limits.rotation));
    const Affine yaw{.x = {direction.x, 0, direction.y}, .z = {-direction.y, 0, direction.x}};
    for (Point& point : as_span(joints)) point = yaw(point - centre) + centre;
  }
  if (random.bernoulli(limits.mirror)) mirror_joints(joints, skeleton, centre);
  make_right_handed(joints, skeleton, preprocessing);
}

}  // namespace detail

/// A random variant of a preprocessed sample, resampled according to `preprocessing`.
inline Sample augment(const Sample& original, const Skeleton& skeleton, const Preprocessing& preprocessing,
                      const Augmentation& limits, Random random) {
  Sample sample = detail::warp_time(original, preprocessing, limits, random);
  if (!sample.joints.empty()) detail::augment_joints(sample.joints, skeleton, preprocessing, limits, random);
  return sample;
}

}  // namespace kinegraph
