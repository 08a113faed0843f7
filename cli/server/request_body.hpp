#pragma once

// Storage for request bodies, under a memory budget that all connections share.

#include <algorithm>
#include <atomic>
#include <boost/asio/buffer.hpp>
#include <boost/asio/error.hpp>
#include <boost/optional.hpp>
#include <cstdint>

#include "beast.hpp"
#include "options.hpp"

namespace kinegraph::cli {

struct MemoryBudget {
  Index max_bytes;
  std::atomic<Index> used_bytes = 0;
};

/// A share of a `MemoryBudget`, which the destructor releases.
class MemoryReservation {
 public:
  explicit MemoryReservation(MemoryBudget& budget) : budget_(budget) {}
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  ~MemoryReservation() { budget_.used_bytes -= byte_count_; }

  /// Returns false if the budget is now exceeded.
  bool add_bytes(Index byte_count) {
    byte_count_ += byte_count;
    return (budget_.used_bytes += byte_count) <= budget_.max_bytes;
  }

 private:
  MemoryBudget& budget_;
  Index byte_count_ = 0;
};

/// A Beast Body that charges the bytes to a reservation as they arrive. `string_body` would allocate the
/// whole Content-Length first. Parsing fails with `no_buffer_space` when the budget is exceeded.
struct RequestBody {
  // NOLINTBEGIN(readability-identifier-naming): Beast's Body requirements set these names
  struct value_type {
    std::string bytes;
    MemoryReservation* reservation = nullptr;
  };

  class reader {
   public:
    reader(auto& /*header*/, value_type& body) : body_(body) {}

    void init(const boost::optional<std::uint64_t>& content_length, boost::beast::error_code& error) {
      constexpr std::uint64_t kMaxInitialCapacity = 256 << 10;
      body_.bytes.reserve(std::min(content_length.value_or(0), kMaxInitialCapacity));
      error = {};
    }

    std::size_t put(boost::asio::const_buffer buffer, boost::beast::error_code& error) {
      if (!body_.reservation->add_bytes(static_cast<Index>(buffer.size()))) {
        error = boost::asio::error::no_buffer_space;
        return 0;
      }
      body_.bytes.append(static_cast<const char*>(buffer.data()), buffer.size());
      error = {};
      return buffer.size();
    }

    static void finish(boost::beast::error_code& error) { error = {}; }

   private:
    value_type& body_;
  };
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace kinegraph::cli
