#pragma once

#include <cstdlib>
#include <fstream>
#include <span>

#include "kinegraph/io/container_size.hpp"
#include "kinegraph/io/ffmpeg.hpp"

namespace kinegraph::ffmpeg {

/// Reads the packets of a local file's video stream, and rejects a truncated container.
class VideoDemuxer {
 public:
  explicit VideoDemuxer(const Path& path) : file_(open_container(path, "")) {
    check_status(avformat_find_stream_info(file_.get(), nullptr), "corrupt or truncated video");
    stream_ =
        file_->streams[check_status(av_find_best_stream(file_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, &codec_, 0),
                                    "no decodable video stream")];
    require((stream_->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0,
            "no video stream, only an attached cover picture");
    require_complete_file(path);
  }

  const AVStream& get_stream() const { return *stream_; }
  const AVCodec* get_codec() const { return codec_; }

  /// A pixel's width divided by its height. The container's value overrides the bitstream's.
  double get_sample_aspect_ratio(AVFrame& frame) const {
    const AVRational ratio = av_guess_sample_aspect_ratio(file_.get(), stream_, &frame);
    return ratio.num > 0 ? av_q2d(ratio) : 1;
  }

  /// Returns the next packet, valid until the next call, or null at the end of the file. Packets before the
  /// first keyframe are skipped: a recording may start anywhere in a broadcast.
  const AVPacket* read_packet() {
    for (;;) {
      av_packet_unref(packet_.get());
      const int status = av_read_frame(file_.get(), packet_.get());
      if (status == AVERROR_EOF) break;
      check_status(status, "corrupt or truncated video");
      ++packet_count_;
      end_offset_ = std::max(end_offset_, av_sat_add64(packet_->pos, packet_->size));
      update_end_time();
      if (packet_->stream_index != stream_->index) continue;
      has_keyframe_ = has_keyframe_ || (packet_->flags & AV_PKT_FLAG_KEY) != 0;
      if (!has_keyframe_) continue;
      require_intact_packet();
      return packet_.get();
    }
    require(get_demuxer_name() != "yuv4mpegpipe" || end_offset_ == avio_size(file_->pb),
            "truncated video: the last frame is incomplete");
    if (!has_read_all_frames()) require_full_duration();
    return nullptr;
  }

 private:
  /// Allows only self-contained containers: a playlist could reference other files or a server.
  static UniquePtr<AVFormatContext> open_container(const Path& path, const char* flags) {
    std::error_code error;
    require(std::filesystem::is_regular_file(path, error), "cannot be read: {}",
            error ? error.message() : "not a regular file");
    AVDictionary* options = nullptr;
    av_dict_set(&options, "protocol_whitelist", "file", 0);
    av_dict_set(&options, "format_whitelist",
                "mov,matroska,avi,mpeg,mpegvideo,mpegts,flv,asf,ogg,gif,yuv4mpegpipe,h264,hevc", 0);
    av_dict_set(&options, "flv_full_metadata", "1", 0);
    if (*flags != 0) av_dict_set(&options, "fflags", flags, 0);
    AVFormatContext* context = nullptr;
    const int status = avformat_open_input(&context, ("file:" + path.string()).c_str(), nullptr, &options);
    av_dict_free(&options);
    check_status(status, "not a video, or truncated");
    return take_ownership(context);
  }

  void require_complete_file(const Path& path) {
    const std::string_view demuxer = get_demuxer_name();
    std::ifstream in(path, std::ios::binary);
    std::int64_t declared_size = read_container_size(in, demuxer).value_or(0);
    const AVDictionaryEntry* flv_size = av_dict_get(file_->metadata, "filesize", nullptr, 0);
    if (demuxer == "flv" && flv_size != nullptr) declared_size = std::strtoll(flv_size->value, nullptr, 10);
    is_size_declared_ = declared_size > 0;
    for (AVStream* stream : std::span(file_->streams, file_->nb_streams)) {
      for (int i = 0; i < avformat_index_get_entries_count(stream); ++i) {
        const AVIndexEntry* entry = avformat_index_get_entry(stream, i);
        declared_size = std::max(declared_size, av_sat_add64(entry->pos, entry->size));
      }
    }
    const auto file_size = static_cast<std::int64_t>(std::filesystem::file_size(path));
    require(file_size >= declared_size, "truncated video: {} bytes, expected at least {}", file_size,
            declared_size);
    if (demuxer == "mpegts") require_complete_payloads(path);
  }

  /// A transport stream that is cut between its packets may end inside a payload (PES packet) that declares
  /// its length. FFmpeg flags that payload, but its parsers drop the flag, so this pass runs without them.
  static void require_complete_payloads(const Path& path) {
    const auto file = open_container(path, "+noparse+nofillin");
    constexpr std::int64_t kTailSize = 4 << 20;
    av_seek_frame(file.get(), -1, avio_size(file->pb) - kTailSize, AVSEEK_FLAG_BYTE);  // clamped to the start
    const auto packet = take_ownership(av_packet_alloc());
    for (; av_read_frame(file.get(), packet.get()) >= 0; av_packet_unref(packet.get())) {
      require((packet->flags & AV_PKT_FLAG_CORRUPT) == 0 || avio_feof(file->pb) == 0,
              "truncated video: the last packet of stream {} is incomplete", packet->stream_index);
    }
  }

  /// Where transport streams are concatenated, their packet counters jump as if data were lost, and FFmpeg
  /// flags one of the two frames before the joint. Unlike lost data, that is followed by a keyframe.
  void require_intact_packet() {
    if ((packet_->flags & AV_PKT_FLAG_KEY) != 0) packets_since_corruption_ = 0;
    if ((packet_->flags & AV_PKT_FLAG_CORRUPT) == 0 && packets_since_corruption_ == 0) return;
    require(get_demuxer_name() == "mpegts" && ++packets_since_corruption_ <= 2,
            "corrupt or truncated video: data is missing from a packet");
  }

  std::string_view get_demuxer_name() const { return file_->iformat->name; }

  void update_end_time() {
    const std::int64_t time = packet_->pts != AV_NOPTS_VALUE ? packet_->pts : packet_->dts;
    if (time == AV_NOPTS_VALUE) return;
    const double seconds_per_tick = av_q2d(file_->streams[packet_->stream_index]->time_base);
    const double end =
        (static_cast<double>(time) + static_cast<double>(packet_->duration)) * seconds_per_tick;
    max_time_step_ = std::max(max_time_step_, end_time_ > 0 ? end - end_time_ : 0);
    end_time_ = std::max(end_time_, end);
  }

  /// Returns whether the container shows that no frame is missing. If so, its duration is not checked,
  /// because that also covers chapters and held frames.
  bool has_read_all_frames() const {
    if (get_demuxer_name().starts_with("mov")) return stream_->nb_frames > 0;  // indexed, unless fragmented
    // A demuxer also stops at corrupt data, such as the zeros of a partial download.
    const std::int64_t max_index_size = 4096 + 32 * packet_count_;
    return is_size_declared_ && avio_size(file_->pb) - end_offset_ <= max_index_size;
  }

  /// The last packet may lack its duration, so one time step is tolerated.
  void require_full_duration() const {
    if (file_->duration_estimation_method != AVFMT_DURATION_FROM_STREAM || end_time_ == 0) return;
    const double declared_duration = static_cast<double>(file_->duration) / AV_TIME_BASE;
    require(end_time_ + max_time_step_ + 0.05 >= declared_duration,
            "truncated video: ends at {:g} of {:g} seconds", end_time_, declared_duration);
  }

  UniquePtr<AVFormatContext> file_;
  AVStream* stream_ = nullptr;
  const AVCodec* codec_ = nullptr;
  UniquePtr<AVPacket> packet_ = take_ownership(av_packet_alloc());
  bool is_size_declared_ = false, has_keyframe_ = false;
  std::int64_t packet_count_ = 0, end_offset_ = 0;  // over all streams
  int packets_since_corruption_ = 0;
  double end_time_ = 0, max_time_step_ = 0;  // in seconds, over all streams
};

}  // namespace kinegraph::ffmpeg
