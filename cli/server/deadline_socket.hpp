#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <chrono>

#include "kinegraph/platform/socket.hpp"

namespace kinegraph::cli {

using Clock = std::chrono::steady_clock;
using platform::Readiness;

/// A blocking stream, for Beast's synchronous algorithms, whose reads and writes share one deadline.
/// Asio's own timeouts apply only to asynchronous operations.
class DeadlineSocket {
 public:
  using Socket = boost::asio::ip::tcp::socket;
  using ErrorCode = boost::system::error_code;

  explicit DeadlineSocket(Socket socket) : socket_(std::move(socket)) {
    socket_.non_blocking(true);
    socket_.set_option(boost::asio::ip::tcp::no_delay(true));
  }

  /// Sets the deadline to `timeout` from now. After it, operations fail with `timed_out`.
  void set_timeout(Clock::duration timeout) { deadline_ = Clock::now() + timeout; }

  /// Blocks until there is data or end of file. Returns false at the deadline.
  bool wait_until_readable() { return wait_until_ready(Readiness::readable); }

  /// Does not block. Thread-safe.
  bool is_readable() {
    return platform::wait_for_socket(socket_.native_handle(), Readiness::readable, Clock::now());
  }

  /// Wakes a blocked operation in that direction. Thread-safe.
  void shut_down(Socket::shutdown_type direction) {
    ErrorCode ignored;  // the peer may have reset the connection
    std::ignore = socket_.shutdown(direction, ignored);
  }

  // Asio's SyncReadStream and SyncWriteStream requirements.
  std::size_t read_some(const auto& buffers, ErrorCode& error) {
    return transfer_bytes(Readiness::readable, error, [&] { return socket_.read_some(buffers, error); });
  }
  std::size_t write_some(const auto& buffers, ErrorCode& error) {
    return transfer_bytes(Readiness::writable, error, [&] { return socket_.write_some(buffers, error); });
  }
  std::size_t read_some(const auto& buffers) {
    return throw_on_error([&](ErrorCode& error) { return read_some(buffers, error); });
  }
  std::size_t write_some(const auto& buffers) {
    return throw_on_error([&](ErrorCode& error) { return write_some(buffers, error); });
  }

 private:
  static std::size_t throw_on_error(const auto& operation) {
    ErrorCode error;
    const std::size_t byte_count = operation(error);
    if (error) throw boost::system::system_error(error);
    return byte_count;
  }

  std::size_t transfer_bytes(Readiness readiness, ErrorCode& error, const auto& operation) {
    for (bool ready = Clock::now() < deadline_; ready; ready = wait_until_ready(readiness)) {
      const std::size_t byte_count = operation();
      if (error != boost::asio::error::would_block) return byte_count;
    }
    error = boost::asio::error::timed_out;
    return 0;
  }

  bool wait_until_ready(Readiness readiness) {
    return Clock::now() < deadline_ &&
           platform::wait_for_socket(socket_.native_handle(), readiness, deadline_);
  }

  Socket socket_;
  Clock::time_point deadline_;
};

}  // namespace kinegraph::cli
