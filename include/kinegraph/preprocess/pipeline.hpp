#pragma once

// From a sample to a network's input: `preprocess_clip` once, then resampling and `collate_batch`.

#include "kinegraph/data/keyframes.hpp"
#include "kinegraph/preprocess/features.hpp"
#include "kinegraph/preprocess/hand_tracking.hpp"
#include "kinegraph/preprocess/handedness.hpp"
#include "kinegraph/preprocess/interpolation.hpp"
#include "kinegraph/preprocess/normalise.hpp"
#include "kinegraph/preprocess/resample.hpp"
#include "kinegraph/preprocess/resting_hands.hpp"
#include "kinegraph/preprocess/trimming.hpp"

namespace kinegraph {

/// The cost of preprocessing or augmenting a clip, in the unit of `choose_task_count`.
inline constexpr Index kWorkPerClip = 1 << 17;

/// The mean point of preprocessed joints, or the origin if they were normalised.
inline Point compute_centre(const JointArray& joints, const Preprocessing& preprocessing) {
  if (preprocessing.normalise) return {};
  return std::accumulate(joints.begin(), joints.end(), Point{}) / static_cast<float>(joints.size());
}

inline void require_matching_views(const Sample& sample, const Skeleton& skeleton, const RgbInput& rgb) {
  const Index joint_count = is_absent(skeleton) ? 0 : skeleton.joints();
  require(get_joint_count(sample.joints) == joint_count, "a clip has {} joints, expected {}",
          get_joint_count(sample.joints), joint_count);
  require(sample.rgb.width() == rgb.values(), "a clip's RGB view has {} values per frame, expected {}",
          sample.rgb.width(), rgb.values());
  require_in_range("the number of frames", get_frame_count(sample), 1, kMaxFrames);
  require(rgb.values() == 0 || get_frame_count(sample.rgb) == get_frame_count(sample),
          "a clip has {} frames of joints and {} of RGB, expected the same number", get_frame_count(sample),
          get_frame_count(sample.rgb));
}

/// The frames that preprocessing starts from. A frame with an RGB view is never empty.
inline Range find_input_frames(const Sample& sample, const Preprocessing& preprocessing) {
  return preprocessing.trim_empty && sample.rgb.empty() ? find_detected_frames(sample.joints)
                                                        : Range{0, get_frame_count(sample)};
}

/// The steps that do not change between epochs. The result has no missing points.
inline Sample preprocess_clip(Sample sample, const Skeleton& skeleton, const Preprocessing& preprocessing) {
  require_matching_views(sample, skeleton, preprocessing.rgb);
  if (const Range frames = find_input_frames(sample, preprocessing); frames.size() < get_frame_count(sample))
    sample = slice_frames(sample, frames);
  if (preprocessing.frames == 0) sample = decimate(std::move(sample), preprocessing.get_fps());
  if (preprocessing.keyframes == "skeleton") sample = gather_frames(sample, keyframes_of(sample));
  JointArray& joints = sample.joints;
  if (joints.empty()) return sample;
  if (preprocessing.track_hands && is_two_hands(skeleton)) track_hands(joints, skeleton);
  if (preprocessing.normalise) normalise(joints, skeleton);
  fill_missing(joints, skeleton);
  if (preprocessing.either_hand)
    correct_horizontal_flip(joints, skeleton, compute_centre(joints, preprocessing));
  const Range all{0, get_frame_count(joints)};
  const Range raised = preprocessing.hide_resting ? hide_resting_hands(joints, skeleton) : all;
  if (!preprocessing.trim) return sample;
  sample = slice_frames(sample, raised.size() < all.size() ? raised : find_active_frames(joints));
  if (preprocessing.normalise) normalise(joints, skeleton);  // again, without the idle frames
  return sample;
}

/// With `either_hand`, mirrors left-handed joints. Returns whether they are now clearly right-handed.
inline bool make_right_handed(JointArray& joints, const Skeleton& skeleton,
                              const Preprocessing& preprocessing) {
  const Hand hand = preprocessing.either_hand && preprocessing.normalise
                        ? find_dominant_hand(joints, skeleton)
                        : Hand::unclear;
  if (hand == Hand::left) mirror_joints(joints, skeleton);
  return hand != Hand::unclear;
}

/// The inputs whose logits a prediction averages: the sample, preprocessed and resampled, and with
/// `either_hand` its mirror image too, if neither hand is dominant.
inline std::vector<Sample> make_test_time_views(const Sample& sample, const Skeleton& skeleton,
                                                const Preprocessing& preprocessing) {
  const Sample preprocessed = preprocess_clip(sample, skeleton, preprocessing);
  std::vector<Sample> views;
  views.push_back(resample(
      preprocessed, preprocessing.get_output_frame_count(get_frame_count(preprocessed), preprocessed.fps)));
  if (sample.joints.empty() || !preprocessing.either_hand ||
      make_right_handed(views[0].joints, skeleton, preprocessing))
    return views;
  views.push_back(views[0]);
  mirror_joints(views[1].joints, skeleton, compute_centre(views[1].joints, preprocessing));
  return views;
}

}  // namespace kinegraph
