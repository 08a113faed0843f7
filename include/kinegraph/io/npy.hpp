#pragma once

// NumPy's .npy format, versions 1 to 3. xtensor's reader supports neither float16 nor big-endian data.

#include <charconv>
#include <cstdint>
#include <string>

#include "kinegraph/io/dtype.hpp"
#include "kinegraph/io/file.hpp"

namespace kinegraph {

inline constexpr std::int64_t kMaxNpyBytes = 1 << 30;

namespace detail {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr std::string_view kNpyHeaderPrefix = "{'descr': '<f4', 'fortran_order': False, 'shape': (";

/// Returns the text after `key` and its colon in `header`, which is a Python dict literal.
inline std::string_view find_npy_field(std::string_view header, std::string_view key) {
  const auto colon = header.find(':', header.find(key));
  const auto start = colon == header.npos ? colon : header.find_first_not_of(' ', colon + 1);
  require(start != header.npos, "invalid .npy header: missing key {}", key);
  return header.substr(start);
}

inline Dtype parse_npy_dtype(std::string_view code) {
  if (code == "f2") return Dtype::of<Eigen::half>();
  if (code == "f4") return Dtype::of<float>();
  if (code == "f8") return Dtype::of<double>();
  if (code == "f16" && sizeof(long double) == 16) return Dtype::of<long double>();
  if (code == "u1" || code == "b1") return Dtype::of<std::uint8_t>();
  if (code == "i1") return Dtype::of<std::int8_t>();
  if (code == "i2") return Dtype::of<std::int16_t>();
  if (code == "u2") return Dtype::of<std::uint16_t>();
  if (code == "i4") return Dtype::of<std::int32_t>();
  if (code == "u4") return Dtype::of<std::uint32_t>();
  if (code == "u8") return Dtype::of<std::uint64_t>();
  if (code == "i8") return Dtype::of<std::int64_t>();
  fail("unsupported .npy dtype, expected a float, integer or boolean type");
}

inline Dimensions parse_npy_shape(std::string_view field) {
  const auto close = field.find(')');
  require(field.starts_with('(') && close != field.npos, "invalid .npy header: malformed shape");
  require(close < 200, "invalid .npy header: the shape has too many dimensions");
  Dimensions shape;
  for (auto position = field.find_first_not_of("(, L"); position < close;
       position = field.find_first_not_of(", L", position)) {
    const auto [end, error] =
        std::from_chars(field.data() + position, field.data() + close, shape.emplace_back());
    require(error == std::errc{}, "invalid .npy header: malformed shape");
    position = end - field.data();
  }
  return shape;
}

}  // namespace detail

/// Returns false for string, object, structured and empty arrays, which an archive may hold besides
/// keypoints.
inline bool is_numeric_npy(std::string_view bytes) {
  if (!bytes.starts_with(detail::kNpyMagic)) return false;
  const auto header = bytes.substr(std::min(bytes.find('{'), bytes.size()), 4096),
             type = detail::find_npy_field(header, "descr");
  return type.size() > 2 && type[0] != '[' && std::string_view("fiub").contains(type[2]) &&
         !std::ranges::contains(detail::parse_npy_shape(detail::find_npy_field(header, "shape")), 0);
}

inline Tensor<float> parse_npy(std::string_view bytes) {
  require(bytes.size() >= 12, "truncated .npy header: {} bytes, expected at least 12", bytes.size());
  require(bytes.starts_with(detail::kNpyMagic), "not a .npy file: invalid magic number");
  require_in_range<int>("the .npy version", bytes[6], 1, 3);
  const std::size_t start = bytes[6] == 1 ? 10 : 12;
  std::uint32_t header_length = 0;
  std::memcpy(&header_length, bytes.data() + 8, start - 8);
  require(header_length <= bytes.size() - start, "truncated .npy header: {} bytes, expected {}",
          bytes.size() - start, header_length);
  const auto header = bytes.substr(start, header_length);

  const auto type = detail::find_npy_field(header, "descr");  // such as '<f4'
  const auto end = type.find(type[0], 1);
  const Dtype dtype = detail::parse_npy_dtype(end != type.npos && end > 2 ? type.substr(2, end - 2) : "");
  const Dimensions shape = detail::parse_npy_shape(detail::find_npy_field(header, "shape"));
  Tensor<float> tensor = decode_array(bytes.substr(start + header_length), shape, dtype, type[1] == '>');
  if (!detail::find_npy_field(header, "fortran_order").starts_with("True")) return tensor;

  auto column_major_array = xt::xarray<float, xt::layout_type::column_major>::from_shape(shape);
  std::copy_n(tensor.data(), tensor.size(), column_major_array.data());
  // NOLINTNEXTLINE(modernize-use-ranges): xtensor's iterators do not satisfy the range concepts
  std::copy(column_major_array.begin(), column_major_array.end(),
            tensor.data());  // iterates in row-major order
  return tensor;
}

inline Tensor<float> read_npy(const Path& path) {
  return with_error_context(path, [&] { return parse_npy(read_file(path, kMaxNpyBytes)); });
}

/// `extra_space_count` spaces precede the header's closing brace: see array_output.hpp.
inline void write_npy(const Path& path, const Tensor<float>& tensor, std::size_t extra_space_count = 0) {
  std::string header = std::format("{}{}{}), {}}}", detail::kNpyHeaderPrefix, join(get_dimensions(tensor)),
                                   tensor.dimension() == 1 ? "," : "", std::string(extra_space_count, ' '));
  header.resize(round_up(std::ssize(header) + 11, 64) - 11, ' ');
  header += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(header.size()),
                                       static_cast<char>(header.size() >> 8)};
  write_file(path, {detail::kNpyMagic, version_and_length, header, as_byte_view(as_span(tensor))});
}

}  // namespace kinegraph
