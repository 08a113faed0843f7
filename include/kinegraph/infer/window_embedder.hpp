#pragma once

#include "kinegraph/data/picture.hpp"
#include "kinegraph/io/pretrained_vit.hpp"

namespace kinegraph {

/// Resizes and normalises `picture`, and writes it to `out` as [image, image, 3].
inline void write_pixels(Picture picture, const PixelFormat& format, float* out) {
  picture = resize_picture(std::move(picture), format.image, format.image, format.interpolation);
  for (std::size_t i = 0; i < picture.size(); ++i)
    out[i] = (static_cast<float>(picture.data()[i]) / format.divisor - format.mean[i % 3]) /
             format.deviation[i % 3];
}

/// Embeds a video's windows incrementally. Buffers only the frames of one batch of windows.
class WindowEmbedder {
 public:
  WindowEmbedder(const PretrainedVit& vit, int threads) : vit_(vit), context_{threads} {}

  void add(Picture picture) {
    if (frame_count_++ < count_embedded_windows() * get_window_pool().stride)
      return;  // the frame is in no window
    pending_pixels_.resize(pending_pixels_.size() + get_frame_size());
    write_pixels(std::move(picture), vit_.pixels(),
                 &pending_pixels_[pending_pixels_.size() - get_frame_size()]);
    if (count_pending_frames() ==
        get_window_pool().window + (kWindowsPerBatch - 1) * get_window_pool().stride)
      embed_pending_windows();
  }

  /// Returns the embeddings as [windows, width].
  Tensor<float> finish() {
    require(frame_count_ > 0, "the video has no frames");
    if (count_embedded_windows() == 0 || count_pending_frames() >= get_window_pool().window)
      embed_pending_windows();
    auto result = allocate_uninitialized<float>({count_embedded_windows(), vit_.width()});
    std::ranges::copy(embeddings_, result.data());
    return result;
  }

 private:
  static constexpr Index kWindowsPerBatch = 4;

  const WindowPool<float>& get_window_pool() const { return vit_.network().embeddings.windows; }
  Index get_frame_size() const { return 3 * vit_.pixels().image * vit_.pixels().image; }
  Index count_pending_frames() const { return std::ssize(pending_pixels_) / get_frame_size(); }
  Index count_embedded_windows() const { return std::ssize(embeddings_) / vit_.width(); }

  void embed_pending_windows() {
    const Shape shape{Clips::equal(context_.arena, 1, count_pending_frames()), 1, get_frame_size()};
    const auto y = vit_.network().forward(Activation<float>::borrow(shape, pending_pixels_.data()), context_);
    embeddings_.insert(embeddings_.end(), y.data(), y.data() + y.size());
    pending_pixels_.erase(
        pending_pixels_.begin(),
        pending_pixels_.begin() +
            std::min(count_pending_frames(), y.frames() * get_window_pool().stride) * get_frame_size());
  }

  const PretrainedVit& vit_;
  Context context_;
  Index frame_count_ = 0;
  std::vector<float> pending_pixels_, embeddings_;
};

}  // namespace kinegraph
