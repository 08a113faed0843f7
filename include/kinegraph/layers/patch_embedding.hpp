#pragma once

#include "kinegraph/layers/linear.hpp"
#include "kinegraph/layers/pooling.hpp"

namespace kinegraph {

/// Splits each window of frames into square patches, and embeds each patch, across all the window's frames,
/// as one token. A learned class token is prepended, and a learned position embedding is added to each token.
///   x: [clips, frames, 1, image x image x 3]    y: [all clips' windows, 1 + patches, 1, width]
template <class T>
struct PatchEmbedding {
  using Scalar = T;
  Index image, patch;
  WindowPool<T> windows;  ///< supplies only the window size and stride
  Linear<T> project;      ///< its inputs are [window, patch, patch, 3]
  Parameter<T> class_token, positions;

  PatchEmbedding(Index image_size, Index patch_size, WindowPool<T> frame_windows, Index width)
      : image(image_size),
        patch(patch_size),
        windows(frame_windows),
        project(windows.window * patch * patch * 3, width),
        class_token(Parameter<T>::random({1, 1, width}, Kind::bias, width)),
        positions(Parameter<T>::random({1, 1 + get_patch_count(), width}, Kind::bias, width)) {}

  Index get_patch_count() const { return (image / patch) * (image / patch); }
  /// Returns the range of each clip's windows within the batch.
  Clips get_window_ranges(const Clips& clips, Context& context) const {
    return {context.arena, clips.count(),
            [&](Index clip) { return windows.get_output_frame_count(clips[clip].size()); }};
  }

  struct Cache {
    Shape x;
    Linear<T>::Cache project;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    require_joints("a patch embedding", x, 1);
    require_channels("a patch embedding", x, image * image * 3);
    if (cache) cache->x = x;
    const Index window_count = get_window_ranges(x.clips, context).frames();
    auto patches =
        context.make<T>({Clips::equal(context.arena, window_count, get_patch_count()), 1, project.inputs});
    for_each_patch_row(x, patches, context, [](T* frame_pixels, T* patch_pixels, Index value_count) {
      std::copy_n(frame_pixels, value_count, patch_pixels);
    });
    patches = project.forward(std::move(patches), context, inner(cache, &Cache::project));

    auto y =
        context.make<T>(patches.with_clips(Clips::equal(context.arena, window_count, 1 + get_patch_count())));
    kernels::for_each_row(context, y, [&](Row row, auto channels) {
      const Index window = row / (1 + get_patch_count()), token = row % (1 + get_patch_count());
      const T* source = token == 0 ? class_token.data() : patches.frame(row - window - 1);
      channels.for_each(
          [&](auto c) { y(row, c) = at(source, c) + at(positions.data() + token * y.channels, c); });
    });
    return y;
  }

  /// The class token and the positions are added to every window, so their gradients sum over the windows.
  /// A pixel's gradient sums over the windows that contain it.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, PatchEmbedding& grad) const {
    auto d_patches = context.make<T>(cache.project.x.with_channels(dy.channels));
    for (Index window = 0; window < dy.clips.count(); ++window) {
      const T* tokens = dy.frame(dy.clips[window].begin);
      for (Index i = 0; i < positions.size(); ++i) grad.positions[i] += tokens[i];
      for (Index c = 0; c < dy.channels; ++c) grad.class_token[c] += tokens[c];
      std::copy_n(tokens + dy.channels, get_patch_count() * dy.channels,
                  d_patches.frame(window * get_patch_count()));
    }
    d_patches = project.backward(std::move(d_patches), context, cache.project, grad.project);
    auto dx = context.zeros<T>(cache.x);
    for_each_patch_row(dx, d_patches, context, [](T* frame_pixels, T* patch_pixels, Index value_count) {
      for (Index i = 0; i < value_count; ++i) frame_pixels[i] += patch_pixels[i];
    });
    return dx;
  }

  void visit(this auto& self, auto&& f) {
    f("project", self.project);
    f("cls_token", self.class_token);
    f("position_embeddings", self.positions);
  }

 private:
  /// Calls `body(frame_pixels, patch_pixels, value_count)` for each pixel row of each patch. A clip that is
  /// shorter than the window repeats its last frame.
  void for_each_patch_row(const Activation<T>& frames, const Activation<T>& patches, Context& context,
                          const auto& body) const {
    const Clips window_ranges = get_window_ranges(frames.clips, context);
    const Index patches_per_side = image / patch, row_size = 3 * patch;
    parallel_for(
        context.threads, window_ranges.count(), patches.size() / window_ranges.count(), [&](Index clip) {
          const Range clip_frames = frames.clips[clip];
          for (Index row = window_ranges[clip].begin * get_patch_count();
               row < window_ranges[clip].end * get_patch_count(); ++row) {
            const Index first_frame = clip_frames.begin +
                                      (row / get_patch_count() - window_ranges[clip].begin) * windows.stride,
                        patch_index = row % get_patch_count();
            for (Index k = 0; k < windows.window * patch; ++k) {
              T* frame = frames.frame(std::min(first_frame + k / patch, clip_frames.end - 1));
              const Index y = patch_index / patches_per_side * patch + k % patch;
              body(frame + 3 * y * image + patch_index % patches_per_side * row_size,
                   patches.frame(row) + k * row_size, row_size);
            }
          }
        });
  }
};

}  // namespace kinegraph
