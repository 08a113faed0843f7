#pragma once

// RAII wrappers and error handling for FFmpeg's C API.

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/display.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <memory>

#include "kinegraph/core/error.hpp"

namespace kinegraph::ffmpeg {

struct Deleter {
  void operator()(AVFormatContext* p) const { avformat_close_input(&p); }
  void operator()(AVCodecContext* p) const { avcodec_free_context(&p); }
  void operator()(AVFrame* p) const { av_frame_free(&p); }
  void operator()(AVPacket* p) const { av_packet_free(&p); }
  void operator()(SwsContext* p) const { sws_freeContext(p); }
};
template <class T>
using UniquePtr = std::unique_ptr<T, Deleter>;

template <class T>
UniquePtr<T> take_ownership(T* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return UniquePtr<T>(pointer);
}

inline int check_status(int status, const char* context) {
  if (status >= 0) return status;
  char reason[AV_ERROR_MAX_STRING_SIZE];
  fail("{}: {}", context, av_make_error_string(reason, sizeof reason, status));
}

/// Returns the 3x3 display matrix of `frame`, else that of `stream`, else null.
inline const std::int32_t* get_display_matrix(const AVStream& stream, const AVFrame& frame) {
  if (const AVFrameSideData* side_data = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX))
    return reinterpret_cast<const std::int32_t*>(side_data->data);
#if LIBAVFORMAT_VERSION_MAJOR >= 61
  const AVCodecParameters& video = *stream.codecpar;
  const auto* side_data =
      av_packet_side_data_get(video.coded_side_data, video.nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  return side_data != nullptr ? reinterpret_cast<const std::int32_t*>(side_data->data) : nullptr;
#else
  return reinterpret_cast<const std::int32_t*>(
      av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr));
#endif
}

/// Converts frames to one pixel format and size.
class FrameConverter {
 public:
  explicit FrameConverter(AVPixelFormat format) { out_->format = format; }

  /// `width` and `height` must be the same in every call.
  const AVFrame& convert_frame(const AVFrame& in, int width, int height) {
    if (out_->width == 0) {
      out_->width = width;
      out_->height = height;
      check_status(av_frame_get_buffer(out_.get(), 0), "cannot allocate a frame buffer");
    }
    const bool is_rgb = out_->format == AV_PIX_FMT_RGB24;
    const std::array<int, 5> parameters{in.width, in.height, in.format, in.colorspace, in.color_range};
    if (std::exchange(input_parameters_, parameters) != parameters) {
      scaler_.reset(sws_getContext(in.width, in.height, static_cast<AVPixelFormat>(in.format), out_->width,
                                   out_->height, static_cast<AVPixelFormat>(out_->format), SWS_BICUBIC,
                                   nullptr, nullptr, nullptr));
      require(scaler_ != nullptr, "cannot convert from pixel format {}", in.format);
      const int* coefficients = sws_getCoefficients(in.colorspace);
      if (is_rgb)
        sws_setColorspaceDetails(scaler_.get(), coefficients, in.color_range == AVCOL_RANGE_JPEG,
                                 coefficients, 1, 0, 1 << 16, 1 << 16);
    }
    check_status(sws_scale(scaler_.get(), in.data, in.linesize, 0, in.height, out_->data, out_->linesize),
                 "cannot convert a frame");
    return *out_;
  }

 private:
  UniquePtr<SwsContext> scaler_;
  UniquePtr<AVFrame> out_ = take_ownership(av_frame_alloc());
  std::array<int, 5> input_parameters_{};
};

}  // namespace kinegraph::ffmpeg
