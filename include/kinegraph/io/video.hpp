#pragma once

// Video decoding with FFmpeg's libraries. Link kinegraph::video to use this header.

#include "kinegraph/core/threads.hpp"
#include "kinegraph/data/joints.hpp"
#include "kinegraph/data/picture.hpp"
#include "kinegraph/io/file.hpp"
#include "kinegraph/io/video_demuxer.hpp"

namespace kinegraph {
/// Yields each frame of a local file exactly once, regardless of timestamps. As with the parsers, errors omit
/// the file name; add it with `with_error_context`.
class VideoFile final : public Frames {
 public:
  static constexpr Index kMaxPixels = 8192 * 4320;

  explicit VideoFile(const Path& path, int threads = get_default_thread_count())
      : path_(path), demuxer_(path) {
    const AVStream& stream = demuxer_.get_stream();
    require_in_range("the number of frames", stream.nb_frames, 0, kMaxFrames);
    require_in_range("the number of pixels in a frame",
                     Index{stream.codecpar->width} * stream.codecpar->height, 0, kMaxPixels);
    // Decoder threads block on each other's frames, so saturating the cores requires oversubscription.
    const int thread_count = threads == 1 ? 1 : std::min(2 * threads + 2, 16);
    // With threads and AV_EF_EXPLODE, FFmpeg 5 aborts the process at a corrupt frame of MPEG-4 Part 2.
    if (stream.codecpar->codec_id == AV_CODEC_ID_MPEG4) {
      open_decoder(thread_count, ErrorHandling::kConceal);
    } else {
      open_decoder(thread_count, ErrorHandling::kFail);
    }
  }

  bool next() override {
    int status = decode_frame();
    if (status == AVERROR_INVALIDDATA && decoder_->codec_id == AV_CODEC_ID_H264 &&
        decoder_->err_recognition != 0)
      status = decode_frame_with_concealment();
    if (status == AVERROR_EOF) {
      require(frame_count_ > 0, "the video has no frames");
      return false;
    }
    require(status >= 0, "corrupt or truncated video at frame {}", frame_count_);
    if (frame_count_ == 0) read_display_geometry();
    require(++frame_count_ <= kMaxFrames, "the video has more than {} frames", kMaxFrames);
    return true;
  }

  double get_fps() const override {
    const AVRational rate = demuxer_.get_stream().avg_frame_rate;
    return rate.den > 0 && rate.num >= rate.den && av_q2d(rate) <= 1000 ? av_q2d(rate) : 0;
  }

  Grey grey() override {
    const AVFrame& frame = to_yuv_.convert_frame(*frame_, stored_width_, height_);
    return {frame.data[0], frame.height, frame.width, frame.linesize[0]};
  }

  Picture picture() override {
    const AVFrame& frame = to_rgb_.convert_frame(*frame_, display_width_, height_);
    Picture picture = make_picture(frame.height, frame.width);
    for (Index y = 0; y < frame.height; ++y) {
      const std::uint8_t* source_row =
          frame.data[0] + (flip_y_ ? frame.height - 1 - y : y) * frame.linesize[0];
      std::uint8_t* destination_row = &picture(y, 0, 0);
      std::copy_n(source_row, 3 * frame.width, destination_row);
      for (Index x = 0; flip_x_ && x < frame.width; ++x)
        std::copy_n(source_row + 3 * (frame.width - 1 - x), 3, destination_row + 3 * x);
    }
    if (swap_axes_) return transpose_picture(picture);
    return picture;
  }

 private:
  /// The decoder either fails at any irregularity, or conceals corrupt blocks and sets `decode_error_flags`.
  enum class ErrorHandling : std::uint8_t { kFail, kConceal };

  void open_decoder(int thread_count, ErrorHandling error_handling) {
    decoder_ = ffmpeg::take_ownership(avcodec_alloc_context3(demuxer_.get_codec()));
    ffmpeg::check_status(avcodec_parameters_to_context(decoder_.get(), demuxer_.get_stream().codecpar),
                         "cannot configure the video decoder");
    const bool conceals = error_handling == ErrorHandling::kConceal;
    // FFmpeg 5 loses the `decode_error_flags` of a reordered frame between threads.
    decoder_->thread_count = conceals && decoder_->has_b_frames > 0 ? 1 : thread_count;
    decoder_->max_pixels = 2 * kMaxPixels;  // the limit includes padding
    decoder_->err_recognition = conceals ? 0 : AV_EF_EXPLODE;
    ffmpeg::check_status(avcodec_open2(decoder_.get(), demuxer_.get_codec(), nullptr),
                         "cannot open the video decoder");
  }

  /// Decodes the next frame into `frame_`. Returns 0, AVERROR_EOF or AVERROR_INVALIDDATA.
  int decode_frame() {
    int status = 0;
    while ((status = avcodec_receive_frame(decoder_.get(), frame_.get())) == AVERROR(EAGAIN)) {
      // At the end of the file the packet is null, which flushes the decoder.
      if (avcodec_send_packet(decoder_.get(), demuxer_.read_packet()) < 0) return AVERROR_INVALIDDATA;
    }
    if (status == AVERROR_EOF) return status;
    return status < 0 || frame_->decode_error_flags != 0 ? AVERROR_INVALIDDATA : 0;
  }

  /// H.264 that is cut at an open GOP refers to pictures before the cut. No displayed frame needs them, but
  /// `kFail` reports them. `kConceal` tells that from corruption. It is slower, so it runs only after an
  /// error.
  int decode_frame_with_concealment() {
    demuxer_ = ffmpeg::VideoDemuxer(path_);
    open_decoder(1, ErrorHandling::kConceal);
    int status = 0;
    for (Index i = 0; i <= frame_count_ && status == 0; ++i) status = decode_frame();
    return status;
  }

  /// The first frame determines the size and orientation of all frames.
  void read_display_geometry() {
    stored_width_ = frame_->width;
    height_ = frame_->height;
    const double width = std::round(stored_width_ * demuxer_.get_sample_aspect_ratio(*frame_));
    require_in_range("the number of pixels in a displayed frame", width * height_, 1, kMaxPixels);
    display_width_ = static_cast<int>(width);

    // Phones store frames in sensor orientation. The matrix maps (x, y) to (m0 x + m3 y, m1 x + m4 y).
    const std::int32_t* matrix = ffmpeg::get_display_matrix(demuxer_.get_stream(), *frame_);
    if (matrix == nullptr) return;
    swap_axes_ = std::abs(Index{matrix[1]}) > std::abs(Index{matrix[0]});
    flip_x_ = matrix[swap_axes_ ? 1 : 0] < 0;
    flip_y_ = matrix[swap_axes_ ? 3 : 4] < 0;
  }

  Path path_;
  ffmpeg::VideoDemuxer demuxer_;
  ffmpeg::UniquePtr<AVCodecContext> decoder_;
  ffmpeg::UniquePtr<AVFrame> frame_ = ffmpeg::take_ownership(av_frame_alloc());
  ffmpeg::FrameConverter to_yuv_{AV_PIX_FMT_YUV420P}, to_rgb_{AV_PIX_FMT_RGB24};
  Index frame_count_ = 0;
  int stored_width_ = 0, display_width_ = 0, height_ = 0;  // before `swap_axes_`
  bool flip_x_ = false, flip_y_ = false, swap_axes_ = false;
};

inline std::unique_ptr<Frames> open_video(const Path& path, int threads = get_default_thread_count()) {
  return std::make_unique<VideoFile>(path, threads);
}

}  // namespace kinegraph
