#pragma once

// The safetensors format: an 8-byte header length, a JSON header, then the tensor data.

#include <cstdint>
#include <map>
#include <string>

#include "kinegraph/core/checksum.hpp"
#include "kinegraph/io/dtype.hpp"
#include "kinegraph/io/file.hpp"
#include "kinegraph/io/json.hpp"

namespace kinegraph {

struct TensorFile {
  std::map<std::string, Tensor<float>> tensors;
  std::map<std::string, std::string> metadata;
  bool damaged = false;  ///< the stored checksum does not match the contents
};

inline constexpr const char* kChecksumKey = "kinegraph_checksum";

inline constexpr std::int64_t kMaxModelBytes = std::int64_t{4} << 30, kMaxHeaderBytes = 16 << 20;

namespace detail {

/// Covers names, shapes, values and metadata, but not their order in the file, which other programs change.
inline std::string compute_checksum(const TensorFile& file) {
  Checksum checksum;
  for (const auto& [key, value] : file.metadata) {
    if (key == kChecksumKey) continue;
    checksum.add(key);
    checksum.add(value);
  }
  for (const auto& [name, tensor] : file.tensors) {
    checksum.add(name);
    for (const std::size_t size : tensor.shape()) checksum.add(size);
    checksum.add(as_byte_view(as_span(tensor)));
  }
  return checksum.to_string();
}

inline Dtype parse_safetensors_dtype(const std::string& dtype) {
  if (dtype == "F32") return Dtype::of<float>();
  if (dtype == "F64") return Dtype::of<double>();
  if (dtype == "F16") return Dtype::of<Eigen::half>();
  if (dtype == "BF16") return Dtype::of<Eigen::bfloat16>();
  fail("dtype is {}, expected F32, F64, F16 or BF16", dtype);
}

KINEGRAPH_COLD inline void read_tensors(const Json& header, std::string_view data, TensorFile& file) {
  std::uint64_t tensor_bytes = 0;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") {
      if (!item.value().is_null()) item.value().get_to(file.metadata);  // MLX writes null
      continue;
    }
    const auto [begin, end] = item.value().at("data_offsets").get<std::pair<std::uint64_t, std::uint64_t>>();
    require(begin <= end && end <= data.size(),
            "truncated tensor data: tensor {} ends at byte {}, but the data has {} bytes", item.key(), end,
            data.size());
    tensor_bytes += end - begin;
    require(tensor_bytes <= data.size(), "tensor data_offsets overlap");
    const auto dtype = item.value().at("dtype").get<std::string>();
    if (dtype == "I64" || dtype == "I32") continue;  // PyTorch's num_batches_tracked
    file.tensors[item.key()] = with_error_context("tensor " + item.key(), [&, from = begin, to = end] {
      return decode_array(data.substr(from, to - from), item.value().at("shape").get<Dimensions>(),
                          parse_safetensors_dtype(dtype));
    });
  }
  require(tensor_bytes == data.size(), "{} data bytes belong to no tensor", data.size() - tensor_bytes);
}

}  // namespace detail

KINEGRAPH_COLD inline TensorFile parse_safetensors(std::string_view bytes) {
  std::uint64_t header_length = 0;
  require(bytes.size() > sizeof header_length, "truncated safetensors header: {} bytes, expected more than 8",
          bytes.size());
  std::memcpy(&header_length, bytes.data(), sizeof header_length);
  require(bytes[sizeof header_length] == '{' && header_length <= kMaxHeaderBytes, "not a safetensors file");
  require(header_length <= bytes.size() - sizeof header_length,
          "truncated safetensors header: {} bytes, expected {}", bytes.size() - sizeof header_length,
          header_length);
  TensorFile file;
  try {
    detail::read_tensors(parse_json(bytes.substr(sizeof header_length, header_length)),
                         bytes.substr(sizeof header_length + header_length), file);
  } catch (const Json::exception& error) {
    fail("invalid safetensors header: {}", error.what());
  }
  const auto checksum = file.metadata.find(kChecksumKey);
  file.damaged = checksum != file.metadata.end() && checksum->second != detail::compute_checksum(file);
  return file;
}

inline TensorFile read_safetensors(const Path& path) {
  return with_error_context(path, [&] { return parse_safetensors(read_file(path, kMaxModelBytes)); });
}

inline void write_safetensors(const Path& path, const TensorFile& file) {
  Json header = {{"__metadata__", file.metadata}};
  header["__metadata__"][kChecksumKey] = detail::compute_checksum(file);
  std::vector<std::string_view> chunks(2);
  std::uint64_t offset = 0;
  for (const auto& [name, tensor] : file.tensors) {
    chunks.push_back(as_byte_view(as_span(tensor)));
    const std::uint64_t end = offset + chunks.back().size();
    header[name] = {{"dtype", "F32"}, {"shape", get_dimensions(tensor)}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string json = header.dump();
  json.resize(round_up(std::ssize(json), 8), ' ');
  const std::uint64_t header_length = json.size();
  require(header_length <= kMaxHeaderBytes, "{}: the header would have {} bytes, expected at most {}",
          path.string(), header_length, kMaxHeaderBytes);
  chunks[0] = {reinterpret_cast<const char*>(&header_length), sizeof header_length};
  chunks[1] = json;
  write_file(path, chunks);
}

}  // namespace kinegraph
