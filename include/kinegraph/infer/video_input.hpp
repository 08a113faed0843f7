#pragma once

// Adds a model's video input to clips: an RGB view, the video's keyframes, or both.

#include <fstream>

#include "kinegraph/data/video_keyframes.hpp"
#include "kinegraph/infer/window_embedder.hpp"
#include "kinegraph/io/feature_cache.hpp"

namespace kinegraph {

struct VideoOptions {
  /// Pass `open_video`, from io/video.hpp, to read files.
  std::unique_ptr<Frames> (*open)(const Path&, int threads) = nullptr;
  Path vit{};    ///< the directory of the frozen vision transformer, if the model has one
  Path cache{};  ///< the feature cache directory; empty disables caching
  Target target{get_default_thread_count()};
  std::optional<std::int64_t>
      cache_bytes{};  ///< the cache's size limit; by default `get_default_cache_bytes()`
};

class VideoInput {
 public:
  /// If `preprocessing` has no frozen transformer yet, and `options` name one, it takes that one.
  VideoInput(Preprocessing preprocessing, VideoOptions options)
      : preprocessing_(std::move(preprocessing)), options_(std::move(options)) {
    RgbInput& rgb = preprocessing_.rgb;
    require(rgb.features == 0 || !options_.vit.empty(),
            "the model needs the directory of its vision transformer: set VideoOptions::vit");
    if (options_.vit.empty() || rgb.values() == 0) return;
    vit_.emplace(options_.vit, WindowPool<float>{rgb.window, rgb.stride}, options_.target);
    if (rgb.features > 0) vit_->match_stored_checksum(rgb.checksum);
    require(rgb.features == 0 || (rgb.checksum == vit_->checksum() && rgb.features == vit_->width()),
            "{}: the weights are not the vision transformer that the model was trained with",
            options_.vit.string());
    rgb = {0, vit_->width(), rgb.window, rgb.stride, rgb.vit, vit_->checksum()};
    if (!options_.cache.empty())
      cache_.emplace(options_.cache,
                     options_.cache_bytes ? *options_.cache_bytes : get_default_cache_bytes());
  }

  const Preprocessing& preprocessing() const { return preprocessing_; }

  /// A clip for `Recognizer::predict_all` or a `Dataset`. For RGB alone, `joints` is an empty `Clip{}`.
  Sample clip_with(const Sample& joints, Frames& video) const { return add_video(joints, video, {}); }

  Sample clip_with(const Sample& joints, const Path& video) const {
    return with_error_context(video, [&] {
      require(options_.open != nullptr, "no video decoder: set VideoOptions::open");
      const auto decoder = options_.open(video, options_.target.threads);
      return add_video(joints, *decoder, cache_ ? compute_cache_key(video) : "");
    });
  }

 private:
  Sample add_video(const Sample& clip, Frames& video, const std::string& cache_key) const {
    const JointArray& joints = clip.joints;
    const RgbInput& rgb = preprocessing_.rgb;
    std::optional<Tensor<float>> embeddings = read_cache(cache_key);
    std::optional<WindowEmbedder> embedder;
    if (vit_ && !embeddings) embedder.emplace(*vit_, options_.target.threads);
    KeyframeFinder finder;
    std::vector<float> pixels;
    Index frame_count = 0;
    for (; video.next(); ++frame_count) {
      if (!joints.empty() && frame_count >= get_frame_count(joints))
        continue;  // counted for the message below
      require(std::int64_t{frame_count + 1} * rgb.values() <= kMaxNpyBytes / 4,
              "the video has more than {} frames, and its RGB view would take more than {} bytes",
              frame_count, kMaxNpyBytes);
      if (preprocessing_.keyframes == "video") finder.add(video.grey());
      if (embedder) embedder->add(video.picture());
      if (vit_ || rgb.image == 0) continue;
      pixels.resize(pixels.size() + rgb.values());
      write_pixels(video.picture(), {rgb.image}, &pixels[frame_count * rgb.values()]);
    }
    require(frame_count > 0, "the video has no frames");
    require(joints.empty() || get_frame_count(joints) == frame_count,
            "the video has {} frames and its clip has {}; the clip must have keypoints for each frame of "
            "this video",
            frame_count, get_frame_count(joints));
    if (embedder) {
      embeddings = embedder->finish();
      if (cache_ && !cache_key.empty()) cache_->write_entry(cache_key, *embeddings);
    }

    Sample sample{
        clip.joints, {}, clip.fps > 0 || !preprocessing_.use_file_rate ? clip.fps : video.get_fps()};
    if (rgb.values() > 0) sample.rgb = RgbArray(frame_count, rgb.values());
    for (Index t = 0; t < get_frame_count(sample.rgb); ++t) {
      const float* values =
          embeddings ? interpolate_embedding(*embeddings, t, pixels) : &pixels[t * rgb.values()];
      std::copy_n(values, rgb.values(), &sample.rgb(t, 0));
    }
    return preprocessing_.keyframes == "video" ? gather_frames(sample, finder.keyframes()) : sample;
  }

  /// Interpolates linearly between the embeddings of the two windows whose centres are nearest to `frame`.
  const float* interpolate_embedding(const Tensor<float>& windows, Index frame,
                                     std::vector<float>& buffer) const {
    const RgbInput& rgb = preprocessing_.rgb;
    const Index last = static_cast<Index>(windows.shape()[0]) - 1;
    const float position =
        std::clamp(static_cast<float>(2 * frame + 1 - rgb.window) / static_cast<float>(2 * rgb.stride), 0.0F,
                   static_cast<float>(last));
    const auto lower_index = static_cast<Index>(position);
    const float *a = &windows(lower_index, 0), *b = &windows(std::min(lower_index + 1, last), 0);
    buffer.resize(rgb.features);
    for (Index i = 0; i < rgb.features; ++i)
      buffer[i] = std::lerp(a[i], b[i], position - static_cast<float>(lower_index));
    return buffer.data();
  }

  /// Hashes the video and every setting that the features depend on, so an entry is never stale.
  std::string compute_cache_key(const Path& video) const {
    const RgbInput& rgb = preprocessing_.rgb;
    Checksum checksum;
    checksum.add(std::format("{} {} {} {}", rgb.checksum, rgb.window, rgb.stride,
                             static_cast<int>(options_.target.precision)));
    std::ifstream in(video, std::ios::binary);
    for (std::string chunk(1 << 20, 0); in.read(chunk.data(), std::ssize(chunk)).gcount() > 0;)
      checksum.add(std::string_view(chunk).substr(0, in.gcount()));
    return checksum.to_string();
  }

  /// Returns `nullopt` if there is no valid entry.
  std::optional<Tensor<float>> read_cache(const std::string& key) const {
    if (!cache_ || key.empty()) return std::nullopt;
    std::optional<Tensor<float>> windows = cache_->read_entry(key);
    const bool is_valid = windows && windows->dimension() == 2 && windows->size() > 0 &&
                          get_dimensions(*windows)[1] == preprocessing_.rgb.features;
    return is_valid ? std::move(windows) : std::nullopt;
  }

  Preprocessing preprocessing_;
  VideoOptions options_;
  std::optional<PretrainedVit> vit_;
  std::optional<FeatureCache> cache_;
};

}  // namespace kinegraph
