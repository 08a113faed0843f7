#pragma once

// The size in bytes that a video container's headers declare. FFmpeg's demuxers report a truncated file as an
// ordinary end of file, and a declared duration also covers chapters and held frames, so neither is evidence.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <istream>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>

namespace kinegraph {
namespace detail {

/// Reads unsigned integers at any offset of a stream. Bytes outside the stream read as 0.
class IntegerReader {
 public:
  explicit IntegerReader(std::istream& in) : in_(in), size_(in.seekg(0, std::ios::end).tellg()) {}

  std::int64_t get_size() const { return size_; }

  /// `byte_count` is at most 7, so that the sum of a value and an offset cannot overflow.
  std::int64_t read_big_endian(std::int64_t offset, int byte_count) const {
    std::int64_t value = 0;
    for (int i = 0; i < byte_count; ++i) value = value << 8 | read_byte(offset + i);
    return value;
  }

  std::int64_t read_little_endian(std::int64_t offset, int byte_count) const {
    std::int64_t value = 0;
    for (int i = byte_count - 1; i >= 0; --i) value = value << 8 | read_byte(offset + i);
    return value;
  }

  int read_byte(std::int64_t offset) const {
    if (offset < 0 || offset >= size_) return 0;
    const std::int64_t index = offset % kBlockSize;
    if (std::exchange(block_offset_, offset - index) != offset - index)
      in_.seekg(block_offset_).read(block_.data(), std::min(kBlockSize, size_ - block_offset_));
    return block_[index] & 0xff;
  }

 private:
  static constexpr std::int64_t kBlockSize = 4096;

  std::istream& in_;
  std::int64_t size_;
  mutable std::array<char, kBlockSize> block_{};  // every seek discards the stream's own buffer
  mutable std::int64_t block_offset_ = -1;
};

/// An EBML header, then a segment. Each is a 4-byte ID, a length of 1 to 8 bytes, and the content.
inline std::optional<std::int64_t> read_matroska_size(const IntegerReader& file) {
  std::int64_t end = 0;
  for (const std::int64_t id : {0x1a45dfa3, 0x18538067}) {
    const auto first_byte = static_cast<std::uint8_t>(file.read_byte(end + 4));
    if (file.read_big_endian(end, 4) != id || first_byte == 0) return std::nullopt;
    const int width = std::countl_zero(first_byte) + 1;
    const std::int64_t mask = (std::int64_t{1} << 7 * width) - 1;
    const std::int64_t length = file.read_big_endian(end + 4 + width / 8, std::min(width, 7)) & mask;
    if (length == mask) return std::nullopt;  // "unknown", as in a live recording
    end += 4 + width + length;
  }
  return end;
}

/// One RIFF chunk for each gigabyte. A muxer that cannot seek leaves the length at 0 or 0xffffffff.
inline std::optional<std::int64_t> read_avi_size(const IntegerReader& file) {
  constexpr std::int64_t kRiff = 0x52494646;
  std::optional<std::int64_t> end;
  for (std::int64_t offset = 0; file.read_big_endian(offset, 4) == kRiff; offset = *end + *end % 2) {
    const std::int64_t length = file.read_little_endian(offset + 4, 4);
    if (length == 0 || length == std::int64_t{0xffffffff}) return std::nullopt;
    end = offset + 8 + length;
  }
  return end;
}

/// A header object, then a data object. Each has a 16-byte ID and a length that includes the ID.
inline std::optional<std::int64_t> read_asf_size(const IntegerReader& file) {
  constexpr std::int64_t kEmptyDataObjectSize = 50;  // as in a live recording
  const std::int64_t header_size = file.read_little_endian(16, 7);
  const std::int64_t data_size = file.read_little_endian(header_size + 16, 7);
  return data_size > kEmptyDataObjectSize ? std::optional(header_size + data_size) : std::nullopt;
}

/// The end of the last pack header or packet. Each begins with the bytes 0, 0, 1 and an ID.
inline std::int64_t read_program_stream_size(const IntegerReader& file) {
  constexpr int kEndCode = 0xb9, kPackHeader = 0xba;
  constexpr std::int64_t kTailSize = 256 << 10;  // four packets of the maximum length
  std::int64_t end = std::max<std::int64_t>(file.get_size() - kTailSize, 0);
  for (std::int64_t offset = end; offset < file.get_size(); offset = std::max(offset + 1, end)) {
    const std::int64_t id = file.read_big_endian(offset, 4) - 0x100;
    if (id < kEndCode || id > 0xff) continue;  // not yet synchronised, or padding as on a Video CD
    if (id == kEndCode) {
      end = offset + 4;
    } else if (id == kPackHeader) {
      const bool is_mpeg2 = file.read_byte(offset + 4) >> 6 == 1;
      end = offset + (is_mpeg2 ? 14 + (file.read_byte(offset + 13) & 7) : 12);
    } else {
      end = offset + 6 + file.read_big_endian(offset + 4, 2);
    }
  }
  return end;
}

/// The end of the last packet. A packet is a sync byte and 187 more, with an optional 4-byte prefix (M2TS) or
/// 16-byte suffix (error correction).
inline std::optional<std::int64_t> read_transport_stream_size(const IntegerReader& file) {
  constexpr int kSyncByte = 0x47, kCheckedPacketCount = 8;
  // A payload can imitate sync bytes, so the alignment of a complete file is tried first.
  for (int missing_bytes = 0; missing_bytes < 204; ++missing_bytes) {
    for (const auto& [packet_size, prefix_size] : {std::pair{188, 0}, {192, 4}, {204, 0}}) {
      const std::int64_t end = file.get_size() + missing_bytes;
      const auto has_sync_byte = [&](int packets_from_end) {
        const std::int64_t offset = end - std::int64_t{packets_from_end} * packet_size + prefix_size;
        return offset < 0 || offset >= file.get_size() || file.read_byte(offset) == kSyncByte;
      };
      if (std::ranges::all_of(std::views::iota(1, kCheckedPacketCount + 1), has_sync_byte)) return end;
    }
  }
  return std::nullopt;
}

/// The end of the last page. A page is a 27-byte header, a table of segment lengths, and the segments.
inline std::int64_t read_ogg_size(const IntegerReader& file) {
  constexpr std::int64_t kOggS = 0x4f676753;
  std::int64_t end = 0;
  while (file.read_big_endian(end, 4) == kOggS) {
    const std::int64_t table = end + 27, segment_count = file.read_byte(end + 26);
    end = table + segment_count;
    for (int i = 0; i < segment_count; ++i) end += file.read_byte(table + i);
  }
  return end;
}

/// The end of the last extension or image. Each is a header, then blocks that begin with their length.
inline std::int64_t read_gif_size(const IntegerReader& file) {
  constexpr int kExtension = 0x21, kImage = 0x2c;
  const auto read_palette_size = [&](std::int64_t flags_offset) {
    const int flags = file.read_byte(flags_offset);
    return (flags & 0x80) != 0 ? 6 << (flags & 7) : 0;
  };
  std::int64_t end = 13 + read_palette_size(10);
  while (file.read_byte(end) == kExtension || file.read_byte(end) == kImage) {
    end += file.read_byte(end) == kImage ? 11 + read_palette_size(end + 9) : 2;
    while (const int length = file.read_byte(end++)) end += length;
  }
  return end;
}

}  // namespace detail

/// Returns the size that `in` must have at least, or `nullopt` if it declares none. `demuxer` is FFmpeg's
/// name for the container.
inline std::optional<std::int64_t> read_container_size(std::istream& in, std::string_view demuxer) {
  const detail::IntegerReader file(in);
  if (demuxer.starts_with("matroska")) return detail::read_matroska_size(file);
  if (demuxer == "avi") return detail::read_avi_size(file);
  if (demuxer == "asf") return detail::read_asf_size(file);
  if (demuxer == "mpeg") return detail::read_program_stream_size(file);
  if (demuxer == "mpegts") return detail::read_transport_stream_size(file);
  if (demuxer == "gif") return detail::read_gif_size(file);
  if (demuxer == "ogg") return detail::read_ogg_size(file);
  return std::nullopt;
}

}  // namespace kinegraph
