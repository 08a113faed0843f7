#pragma once

// pose-format files, versions 0.0 to 0.2: a header that names every point, then little-endian floats.

#include <cstring>

#include "kinegraph/keypoints/formats/column_names.hpp"
#include "kinegraph/keypoints/formats/row_collector.hpp"

namespace kinegraph::formats {
namespace detail {

struct ByteReader {
  std::string_view remaining;

  std::string_view read_bytes(std::int64_t bytes) {
    require(bytes <= std::ssize(remaining),
            "truncated or invalid .pose file: {} bytes remain, expected at least {}", remaining.size(),
            bytes);
    return std::exchange(remaining, remaining.substr(bytes)).substr(0, bytes);
  }
  template <class T>
  T read_value() {
    T value;
    read_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  Index read_uint16() { return read_value<std::uint16_t>(); }
  std::string_view read_string() { return read_bytes(read_uint16()); }
};

inline float load_float(std::string_view bytes, Index i) {
  float value = 0;
  std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
  return value;
}

struct PoseHeader {
  /// A point that is not on the face. Version 0.0 stores it as `width` floats starting at `offset`.
  struct PointSource {
    Index point_index, offset, width;
  };

  FrameSize frame_size;
  Index points = 0, float_count = 0, dimensions = 0;
  std::vector<PointSource> sources;
  Layout layout{"named", {}};

  explicit PoseHeader(ByteReader& reader)
      : frame_size{static_cast<float>(reader.read_uint16()), static_cast<float>(reader.read_uint16())} {
    reader.read_uint16();  // depth
    std::vector<ParsedColumnName> names;
    Index first_component_size = 0;

    for (Index components = reader.read_uint16(); components > 0; --components) {
      const ParsedColumnName component(reader.read_string());
      const Index width = std::ssize(reader.read_string()), point_count = reader.read_uint16(),
                  limbs = reader.read_uint16(), colours = reader.read_uint16();
      require_in_range("the length of a point's format", width, 3, 8);
      dimensions = std::max(dimensions, width - 1);
      if (points == 0) first_component_size = point_count;
      for (Index i = 0; i < point_count; ++i, ++points, float_count += width) {
        const std::string_view point = reader.read_string();
        if (component.part == Part::other) continue;
        require(std::ssize(names) < Graph::kMaxVertices, "more than {} points, excluding the face",
                Graph::kMaxVertices);
        // All pose estimators order a complete hand identically, but their joint names differ.
        const bool is_complete_hand = component.part == Part::hand && point_count == kHandJoints;
        ParsedColumnName& name = names.emplace_back(is_complete_hand ? std::to_string(i) : point);
        if (component.part == Part::hand) name.part = Part::hand;
        if (component.side >= 0) name.side = component.side;
        sources.push_back({points, float_count, width});
      }
      reader.read_bytes(4 * limbs + 6 * colours);
    }
    layout.slots = assign_slots(names);
    // OpenPose's BODY_135 is one component, whose fingers have names of their own.
    const auto& layouts = get_layouts();
    if (names.size() == 135 && names[25].base_name.contains("thumb"))
      layout = *std::ranges::find(layouts, "body135", &Layout::name);
    // A first component in the order of a whole-body skeleton can supply that skeleton.
    for (const Layout& body : layouts) {
      if (body.points() != first_component_size || body.body.size() != body.points() ||
          std::ssize(names) < body.points() ||
          !std::ranges::equal(body.slots, std::span(layout.slots).first(body.points())))
        continue;
      layout.body = body.body;
      layout.body_skeleton = body.body_skeleton;
    }
  }
};

/// Version 0.0: each frame has its own person count, and each confidence follows its coordinates.
inline void read_interleaved(ByteReader& reader, const PoseHeader& header, RowCollector& rows) {
  std::vector<float> row;
  for (Index frames = reader.read_uint16(), t = 0; t < frames; ++t) {
    rows.add_frame(t);
    for (Index people = reader.read_uint16(); people > 0; --people) {
      const auto values =
          reader.read_bytes(2 + 4 * header.float_count).substr(2);  // skips the 16-bit person id
      row.clear();
      for (const auto [point_index, offset, width] : header.sources)
        row.insert(row.end(), {load_float(values, offset), load_float(values, offset + 1),
                               load_float(values, offset + width - 1)});
      rows.add_row(t, row);
    }
  }
  require(reader.remaining.empty(), "{} trailing bytes after the last frame", reader.remaining.size());
}

/// Versions 0.1 and 0.2: all coordinates, [frames, people, points, dimensions], then all confidences.
inline SourcePoints read_blocks(ByteReader& reader, const PoseHeader& header, bool has_16_bit_count) {
  const std::int64_t declared =
      has_16_bit_count ? std::int64_t{reader.read_uint16()} : reader.read_value<std::uint32_t>();
  const Index people = reader.read_uint16();
  require_in_range("the number of people", people, 1, kMaxPeople);
  // A 16-bit frame count that overflows is written as 0, or wraps around, so the true count is derived from
  // the file size.
  const std::int64_t frame_bytes = std::int64_t{4} * people * header.points * (header.dimensions + 1),
                     frames = std::ssize(reader.remaining) / frame_bytes;
  require(frames * frame_bytes == std::ssize(reader.remaining) &&
              (frames == declared ||
               (has_16_bit_count && frames >= 65'535 && (declared == 0 || declared == frames % 65'536))),
          "truncated or corrupt .pose data: {} frames require {} bytes, found {}", declared,
          declared * frame_bytes, reader.remaining.size());
  require_in_range<std::int64_t>("the number of frames", frames, 1, FrameLimit::get_max_frame_count());
  const auto coordinates = reader.read_bytes(4 * frames * people * header.points * header.dimensions);
  require(frames * people <= kMaxDetections, "more than {} detections of people in all frames",
          kMaxDetections);
  SourcePoints result{allocate_uninitialized<float>({frames * people, std::ssize(header.sources), 3})};
  float* out = result.values.data();
  for (Index i = 0; i < frames * people; ++i) {
    if (people > 1) result.frames.push_back(i / people);
    for (const auto& source : header.sources) {
      const Index point = i * header.points + source.point_index, x = point * header.dimensions;
      *out++ = load_float(coordinates, x);
      *out++ = load_float(coordinates, x + 1);
      *out++ = load_float(reader.remaining, point);
    }
  }
  return result;
}

}  // namespace detail

inline SourcePoints parse_pose(std::string_view bytes, const ClipFormat& format = {}) {
  detail::ByteReader reader{bytes};
  const double declared = reader.read_value<float>(), version = std::round(10 * declared);
  require(version >= 0 && version <= 2 && std::abs(10 * declared - version) < 1e-3,
          "not a .pose file of version 0.0, 0.1 or 0.2");
  const detail::PoseHeader header(reader);
  const double fps = version == 2 ? reader.read_value<float>() : static_cast<double>(reader.read_uint16());
  infer_skeleton(header.layout.slots);  // fails if no point is of use
  require(!format.own || header.layout.body_skeleton != nullptr,
          "the file has no whole body, expected the joints of {}", format.own ? format.own->name : "");
  RowCollector rows;
  if (version == 0) detail::read_interleaved(reader, header, rows);
  SourcePoints result = version == 0 ? rows.finish(3) : detail::read_blocks(reader, header, version == 1);
  result.layout = header.layout;
  result.channels = "xyc";
  result.has_strict_confidence = true;
  result.frame_size = header.frame_size;
  result.fps = fps;
  return result;
}

}  // namespace kinegraph::formats
