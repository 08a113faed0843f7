#pragma once

// A recording and each command's output are all .npy files, and their shapes overlap. So an output's header
// records its kind, as the number of extra spaces before the closing brace. NumPy rejects a fourth key, and
// other readers reject a comment or trailing bytes, but all of them skip spaces.

#include <optional>

#include "kinegraph/io/npy.hpp"
#include "kinegraph/io/output_guard.hpp"

namespace kinegraph {

/// Files store these values.
enum class ArrayKind : std::uint8_t {
  unmarked = 0,
  converted_clip = 1,
  network_input = 2,
  logits = 3,
  embeddings = 4,
  stitched_sentence = 5
};

struct ArrayHeader {
  ArrayKind kind;
  Dimensions shape;
};

/// Returns nothing unless the header has the form that `write_npy` gives it.
inline std::optional<ArrayHeader> read_array_header(const Path& path) {
  constexpr std::size_t kTextOffset = 10;
  const std::string bytes = read_file_prefix(path, 256);
  const std::size_t comma = bytes.find("), "), brace = bytes.find_first_not_of(' ', comma + 2);
  if (!bytes.starts_with(detail::kNpyMagic) || bytes.find(detail::kNpyHeaderPrefix) != kTextOffset ||
      comma == bytes.npos || brace == bytes.npos || bytes[brace] != '}')
    return std::nullopt;
  return ArrayHeader{static_cast<ArrayKind>(brace - comma - 3),
                     detail::parse_npy_shape(detail::find_npy_field(bytes, "shape"))};
}

inline void write_array(const Path& path, ArrayKind kind, const Tensor<float>& array) {
  write_npy(path, array, std::to_underlying(kind));
}

/// Matches any size in the `unmarked_shape` of `is_array_of_kind`.
inline constexpr Index kAnySize = -1;

/// An unmarked array, as version 0.1 wrote them, counts if it has `unmarked_shape`. That must be specific
/// enough to exclude recordings, or empty.
inline bool is_array_of_kind(const Path& path, ArrayKind kind, const Dimensions& unmarked_shape = {}) {
  const auto header = read_array_header(path);
  if (!header) return false;
  if (header->kind != ArrayKind::unmarked) return header->kind == kind;
  return !unmarked_shape.empty() &&
         std::ranges::equal(header->shape, unmarked_shape, [](Index size, Index expected) {
           return expected == kAnySize || size == expected;
         });
}

}  // namespace kinegraph
