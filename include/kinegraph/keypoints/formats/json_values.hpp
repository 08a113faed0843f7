#pragma once

// JSON number and array parsing, shared by clips and streams.

#include "kinegraph/io/text.hpp"
#include "kinegraph/keypoints/recording.hpp"

namespace kinegraph::formats {

using Element = simdjson::dom::element;

/// Parses `source` and calls `callback(root)`. Rethrows simdjson's syntax and type errors as `Error`.
inline void with_parsed_json(simdjson::dom::parser& parser, std::string source,
                             const std::function<void(Element)>& callback) {
  constexpr std::size_t kMaxDepth = 32;
  if (source.contains("NaN")) source = replace_all(source, "NaN", "null");  // Python's json module emits NaN
  if (parser.max_depth() != kMaxDepth || source.size() > parser.capacity())
    require(parser.allocate(source.size(), kMaxDepth) == simdjson::SUCCESS, "out of memory");
  try {
    callback(parser.parse(source));
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::DEPTH_ERROR) fail("JSON is nested more than {} levels deep", kMaxDepth);
    fail("invalid keypoint JSON: {}", error.what());
  }
}

/// Returns the value of the first of `keys` that is present in `object` and not null.
inline std::optional<Element> find_member(Element object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (Element value; object[key].get(value) == simdjson::SUCCESS && !value.is_null()) return value;
  }
  return std::nullopt;
}

inline float parse_number(Element value) {
  if (double number = 0; value.get(number) == simdjson::SUCCESS) return static_cast<float>(number);
  if (!value.is_null())
    fail("a keypoint value is {}, expected a number or null",
         value.is_string() ? "a string" : "an array, an object or a boolean");
  return kNaN;
}

namespace detail {

inline void infer_shape(Element value, Dimensions& shape, std::size_t depth) {
  if (!value.is_array()) return;
  require(depth < 4, "arrays are nested more than 4 levels deep, expected [frames, points, channels]");
  const Index size = std::ssize(value.get_array().value());
  if (shape.size() == depth) shape.push_back(size);
  require(size == shape[depth], "nested arrays differ in length: {} and {} elements", shape[depth], size);
  for (const Element item : value.get_array()) infer_shape(item, shape, depth + 1);
}

inline void copy_values(Element value, const Dimensions& shape, std::size_t depth, Index flat_index,
                        float* values) {
  if (value.is_null()) return;
  if (depth == shape.size()) return void(values[flat_index] = parse_number(value));
  for (Index i = 0; const Element item : value.get_array()) {
    // simdjson's array size saturates, so `shape` can be too small.
    require(i < shape[depth], "an array has more than {} elements", shape[depth]);
    copy_values(item, shape, depth + 1, flat_index * shape[depth] + i++, values);
  }
}

}  // namespace detail

/// Converts nested arrays to a tensor. A null number, point or frame becomes NaN.
inline Tensor<float> parse_json_array(Element list) {
  Dimensions shape;
  detail::infer_shape(list, shape, 0);
  const double size = std::ranges::fold_left(shape, 1.0, std::multiplies<>());
  const Index max_values = std::min<Index>(FrameLimit::get_max_value_count(), 1 << 27);
  require(size > 0 && size <= static_cast<double>(max_values),
          "nested arrays have the shape {}, expected 1 to {} values", format_shape(shape), max_values);
  auto array = make_filled_tensor<float>(shape, kNaN);
  detail::copy_values(list, shape, 0, 0, array.data());
  return array;
}

}  // namespace kinegraph::formats
