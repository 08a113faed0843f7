#pragma once

// Link kinegraph::video to use this header.

#include "kinegraph/data/picture.hpp"
#include "kinegraph/io/ffmpeg.hpp"
#include "kinegraph/io/file.hpp"

namespace kinegraph {

inline void write_png(const Path& path, const Picture& picture) {
  const AVCodec* codec = avcodec_find_encoder(AV_CODEC_ID_PNG);
  const auto encoder = ffmpeg::take_ownership(avcodec_alloc_context3(codec));
  const auto frame = ffmpeg::take_ownership(av_frame_alloc());
  const auto packet = ffmpeg::take_ownership(av_packet_alloc());
  frame->width = encoder->width = static_cast<int>(get_width(picture));
  frame->height = encoder->height = static_cast<int>(get_height(picture));
  frame->format = encoder->pix_fmt = AV_PIX_FMT_RGB24;
  frame->data[0] = const_cast<std::uint8_t*>(picture.data());
  frame->linesize[0] = 3 * frame->width;
  encoder->time_base = {1, 1};
  encoder->compression_level = 1;
  const char* error_context = "cannot encode the PNG";
  ffmpeg::check_status(avcodec_open2(encoder.get(), codec, nullptr), error_context);
  ffmpeg::check_status(avcodec_send_frame(encoder.get(), frame.get()), error_context);
  ffmpeg::check_status(avcodec_receive_packet(encoder.get(), packet.get()), error_context);
  write_file(path, {{reinterpret_cast<const char*>(packet->data), static_cast<std::size_t>(packet->size)}});
}

}  // namespace kinegraph
