#pragma once

#include "kinegraph/core/context.hpp"
#include "kinegraph/data/joints.hpp"
#include "kinegraph/preprocess/preprocessing.hpp"

namespace kinegraph {

/// The shape of a network's input. With an RGB view, a frame is one row: the joints' channels, and then the
/// RGB values.
inline Shape get_input_shape(Clips clips, const Skeleton& skeleton, Index joint_channels,
                             const RgbInput& rgb) {
  if (rgb.values() == 0) return {std::move(clips), skeleton.joints(), joint_channels};
  return {std::move(clips), 1, (is_absent(skeleton) ? 0 : skeleton.joints() * joint_channels) + rgb.values()};
}

/// Writes [frames, joints, channels]. "xy" is the position, as in the papers. "rich" is five vectors: the
/// position, the position from the part's root, the bone, its direction, and the motion to the next frame.
inline void write_features(const Sample& sample, const Skeleton& skeleton, const Preprocessing& preprocessing,
                           float* out) {
  const auto append = [&out, has_depth = skeleton.dimensions == 3](Point vector) {
    *out++ = vector.x;
    *out++ = vector.y;
    if (has_depth) *out++ = vector.z;
  };
  constexpr float kMinBoneLength = 1e-3F;  // below this, a direction is mostly noise
  const bool rich = preprocessing.features == "rich";
  const Index frame_count = get_frame_count(sample);
  const auto parents = skeleton.find_parents(), roots = skeleton.find_part_roots();
  for (Index t = 0; t < frame_count; ++t) {
    const auto current = sample.joints.get_frame(t),
               next = sample.joints.get_frame(std::min(t + 1, frame_count - 1));
    for (Index j = 0; j < std::ssize(current); ++j) {
      append(current[j]);
      if (!rich) continue;
      const Point bone = current[j] - current[parents[j]];
      append(current[j] - current[roots[j]]);
      append(bone);
      append(bone / (length(bone) + kMinBoneLength));
      append(next[j] - current[j]);
    }
    out = std::ranges::copy(sample.rgb.get_frame(t), out).out;
  }
}

/// The features of samples that are preprocessed and resampled, as one batch.
inline Activation<float> collate_batch(std::span<const Sample> samples, const Skeleton& skeleton,
                                       const Preprocessing& preprocessing, Context& context) {
  const Clips clips(context.arena, std::ssize(samples), [&](Index i) { return get_frame_count(samples[i]); });
  auto batch = context.make<float>(
      get_input_shape(clips, skeleton, preprocessing.get_channel_count(skeleton), preprocessing.rgb));
  parallel_for(context.threads, clips.count(), batch.size() / clips.count(), [&](Index i) {
    write_features(samples[i], skeleton, preprocessing, batch.frame(clips[i].begin));
  });
  return batch;
}

}  // namespace kinegraph
