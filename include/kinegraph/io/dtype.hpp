#pragma once

// Decodes numeric arrays from the bytes of .npy and safetensors files.

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "kinegraph/core/tensor.hpp"

namespace kinegraph {

static_assert(std::endian::native == std::endian::little, "the file writers require a little-endian host");

namespace detail {

/// Loads a possibly unaligned `Stored`, and reverses its bytes if `big_endian`.
template <class Stored>
Stored load_element(const char* source, bool big_endian) {
  constexpr std::size_t kSize = sizeof(Stored);
  // No standard integer type is as wide as long double.
  using Bits = std::conditional_t<
      kSize == 2, std::uint16_t,
      std::conditional_t<kSize == 4, std::uint32_t,
                         std::conditional_t<kSize == 8, std::uint64_t, std::array<char, kSize>>>>;
  Bits bits{};
  std::memcpy(&bits, source, kSize);
  if constexpr (std::is_integral_v<Bits>) {
    if (big_endian) bits = std::byteswap(bits);
  } else {
    if (big_endian) std::ranges::reverse(bits);
  }
  Stored stored{};
  std::memcpy(static_cast<void*>(&stored), &bits, kSize);
  return stored;
}

}  // namespace detail

/// A stored element type: its size, and a function that converts an array of it to floats.
struct Dtype {
  Index bytes;
  void (*decode)(const char* source, std::span<float> destination, bool big_endian);

  template <class Stored>
  static Dtype of() {
    return {sizeof(Stored), [](const char* source, std::span<float> destination, bool big_endian) {
              if (std::is_same_v<Stored, float> && !big_endian && !destination.empty()) {
                std::memcpy(destination.data(), source, destination.size_bytes());
                return;
              }
              for (float& value : destination) {
                value = static_cast<float>(detail::load_element<Stored>(source, big_endian));
                source += sizeof(Stored);
              }
            }};
  }
};

/// Decodes a row-major array. `shape` is validated against `bytes` before allocating.
inline Tensor<float> decode_array(std::string_view bytes, const Dimensions& shape, Dtype type,
                                  bool big_endian = false) {
  require_in_range("the number of dimensions", std::ssize(shape), 0, 8);
  // A double cannot overflow here, and is exact for any real file size.
  auto expected_bytes = static_cast<double>(type.bytes);
  for (const Index size : shape) {
    require_in_range<std::int64_t>("a dimension", size, 0, std::int64_t{1} << 31);
    expected_bytes *= static_cast<double>(size);
  }
  const auto actual_bytes = static_cast<double>(bytes.size());
  require(expected_bytes == actual_bytes, "{}: the shape {} requires {:.0f} bytes, found {:.0f}",
          expected_bytes > actual_bytes ? "truncated array data" : "trailing bytes after array data",
          format_shape(shape), expected_bytes, actual_bytes);
  require(expected_bytes > 0, "empty array: the shape is {}", format_shape(shape));
  auto tensor = allocate_uninitialized<float>(shape);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size was checked above
  type.decode(bytes.data(), as_span(tensor), big_endian);
  return tensor;
}

inline std::string_view as_byte_view(std::span<const float> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace kinegraph
