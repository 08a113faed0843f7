#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace kinegraph {

/// A non-cryptographic hash that detects corrupt or mismatched data. Each step is invertible, so a change to
/// any single word always changes the result.
class Checksum {
 public:
  void add(std::uint64_t word) { state_ = std::rotl((state_ ^ word) * 0x9e3779b97f4a7c15, 29); }
  void add(std::string_view bytes) {
    add(bytes.size());
    for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      add(word);
    }
    for (const unsigned char byte : bytes) add(byte);
  }
  std::string to_string() const { return std::to_string(state_); }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace kinegraph
