#pragma once

// The HTTP/1.1 protocol on one connection. Only listener.cpp includes this, so Boost is compiled once.

#include <limits>
#include <thread>

#include "beast.hpp"
#include "deadline_socket.hpp"
#include "http.hpp"
#include "multipart.hpp"
#include "request_body.hpp"
#include "request_target.hpp"

namespace kinegraph::cli {

namespace asio = boost::asio;
namespace http = boost::beast::http;

/// The state that all connections of a listener share.
struct ConnectionContext {
  ServerOptions options;
  HttpHandlers handlers;
  MemoryBudget body_budget{.max_bytes = std::max<Index>(256 << 20, 2 * options.body)};
  std::atomic<bool> stopping = false;              ///< disables keep-alive
  std::atomic<bool> grace_period_expired = false;  ///< closes idle connections
};

/// One thread calls `serve_requests` or `reject`. The other public methods are thread-safe.
class Connection {
 public:
  Connection(asio::ip::tcp::socket socket, ConnectionContext& context)
      : socket_(std::move(socket)), context_(context), timeout_(context.options.timeout) {}

  /// Returns when the connection is to be closed.
  void serve_requests() {
    while (wait_for_request() && serve_request()) {
    }
  }

  /// Responds with `error` without waiting for a request. The response fits the empty send buffer, so this
  /// does not block.
  void reject(const HttpError& error) {
    write_response(context_.handlers.handle_error(error), {});
    socket_.shut_down(asio::socket_base::shutdown_send);
    ErrorCode ignored;
    if (socket_.is_readable()) socket_.read_some(buffer_.prepare(buffer_.max_size()), ignored);
  }

  /// Returns when the server began to wait for the client, or the maximum while a handler runs.
  Clock::time_point get_wait_start() const { return wait_start_; }

  void evict() { socket_.shut_down(asio::socket_base::shutdown_both); }

  /// Ends the connection unless a request has started to arrive.
  void close_if_idle() {
    // In this order, because `idle_` is cleared before the socket is read.
    if (!socket_.is_readable() && idle_) socket_.shut_down(asio::socket_base::shutdown_receive);
  }

 private:
  using ErrorCode = boost::system::error_code;
  using Parser = http::request_parser<RequestBody>;

  static constexpr std::size_t kMaxHeaderBytes = 16 << 10;
  /// Keeps clients that retry immediately from saturating the CPU with rejected requests.
  static constexpr std::chrono::milliseconds kOverloadDelay{25};
  static constexpr std::chrono::seconds kLingerTimeout{1};

  struct ResponseOptions {
    unsigned version = 11;
    bool keep_alive = false;
    bool omit_body = false;
  };

  /// Blocks until there is input. Returns false on a timeout, or if the listener has shut down.
  bool wait_for_request() {
    wait_start_ = Clock::now();
    if (buffer_.size() > 0) return true;  // pipelined
    socket_.set_timeout(timeout_);
    idle_ = true;
    const bool readable =
        context_.grace_period_expired ? socket_.is_readable() : socket_.wait_until_readable();
    idle_ = false;
    return readable;
  }

  /// Reads one request and writes its response. Returns whether the connection stays open.
  bool serve_request() {
    socket_.set_timeout(timeout_);
    Parser parser;
    ResponseOptions options;
    HttpResponse response;
    bool fully_read = false;
    try {
      if (!read_header(parser)) return false;
      options = {.version = parser.get().version(),
                 .keep_alive = parser.keep_alive(),
                 .omit_body = parser.get().method() == http::verb::head};
      response = invoke_handler(parser);
      fully_read = parser.is_done();
    } catch (const HttpError& error) {
      response = context_.handlers.handle_error(error);
    } catch (const Error& error) {
      response = context_.handlers.handle_error({400, error.what()});
    }
    const bool overloaded = response.status == 503;
    options.keep_alive = options.keep_alive && fully_read && !context_.stopping;
    wait_start_ = Clock::now();
    if (!write_response(std::move(response), options)) return false;
    if (overloaded) std::this_thread::sleep_for(kOverloadDelay);
    if (!options.keep_alive && (!fully_read || buffer_.size() > 0 || socket_.is_readable())) discard_input();
    return options.keep_alive;
  }

  /// Returns false if the client closed the connection instead of sending a request.
  bool read_header(Parser& parser) {
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());  // `read_body` applies the limit
    ErrorCode error;
    const std::size_t header_bytes = http::read_header(socket_, buffer_, parser, error);
    if (error && !parser.got_some()) return false;
    // Beast 1.81 applies its limit to the unparsed bytes, not to the total.
    if (error == http::error::header_limit || header_bytes > kMaxHeaderBytes)
      throw HttpError(431, std::format("the request header exceeds {} bytes", kMaxHeaderBytes));
    require_read_success(error, "header");
    return true;
  }

  void require_read_success(const ErrorCode& error, std::string_view section) const {
    if (error == asio::error::timed_out)
      throw HttpError(408, std::format("timeout after {} s in the request {}", timeout_.count(), section));
    if (error) fail("invalid HTTP request {}: {}", section, error.message());
  }

  /// Copies the fields now, because Beast 1.81 adds a chunked body's trailer fields to the header.
  static HttpRequest convert_request(const Parser::value_type& message) {
    const std::size_t host_count = message.count(http::field::host);
    require(host_count <= 1, "the request has {} Host headers, expected 1", host_count);
    // Beast would parse a body in any other transfer coding as the next request.
    for (auto [field, end] = message.equal_range(http::field::transfer_encoding); field != end; ++field) {
      const std::string_view coding = field->value();
      require(boost::beast::iequals(coding, "chunked"), "Transfer-Encoding is \"{}\", expected chunked",
              coding);
    }
    HttpRequest request{.method = message.method_string(),
                        .authority = message[http::field::host],
                        .origin = message[http::field::origin],
                        .authorization = message[http::field::authorization]};
    parse_request_target(message.target(), request);
    return request;
  }

  HttpResponse invoke_handler(Parser& parser) {
    HttpRequest request = convert_request(parser.get());
    MemoryReservation reservation(context_.body_budget);
    const Clock::time_point request_wait_start = wait_start_.exchange(Clock::time_point::max());
    request.read_body = [&] {
      wait_start_ = request_wait_start;
      std::string body = read_body(parser, reservation);
      wait_start_ = Clock::time_point::max();
      return body;
    };
    HttpResponse response = context_.handlers.handle_request(request);
    std::string().swap(parser.get().body().bytes);  // frees a partial body together with its reservation
    return response;
  }

  std::string read_body(Parser& parser, MemoryReservation& reservation) {
    if (parser.is_done()) return {};
    Parser::value_type& message = parser.get();
    const auto max_bytes = static_cast<std::uint64_t>(context_.options.body);
    const auto make_size_error = [&] {
      return HttpError(413, std::format("the request body exceeds {} bytes", max_bytes));
    };
    if (message.count(http::field::content_encoding) > 0)
      throw HttpError(415, std::format("Content-Encoding is \"{}\", expected an uncompressed body",
                                       std::string_view(message[http::field::content_encoding])));
    if (parser.content_length().value_or(0) > max_bytes) throw make_size_error();
    const auto boundary = parse_multipart_boundary(message[http::field::content_type]);

    ErrorCode error;
    if (message.version() >= 11 && boost::beast::iequals(message[http::field::expect], "100-continue")) {
      const http::response<http::string_body> interim_response(http::status::continue_, 11);
      http::write(socket_, interim_response, error);
    }
    message.body().reservation = &reservation;
    parser.body_limit(max_bytes);
    parser.eager(true);
    for (std::uint64_t encoded_bytes = 0; !error && !parser.is_done();) {
      if (encoded_bytes > 2 * max_bytes + kMaxHeaderBytes) throw make_size_error();  // with chunk headers
      encoded_bytes += http::read_some(socket_, buffer_, parser, error);
    }
    if (error == http::error::body_limit) throw make_size_error();
    if (error == asio::error::no_buffer_space)
      throw HttpError(503, std::format("concurrent request bodies exceed the memory budget of {} bytes",
                                       context_.body_budget.max_bytes));
    require_read_success(error, "body");
    std::string body = std::move(message.body().bytes);
    if (boundary) return extract_multipart_content(std::move(body), *boundary);
    return body;
  }

  /// Returns false if the write failed or timed out.
  bool write_response(HttpResponse response, const ResponseOptions& options) {
    http::response<http::string_body> message;
    message.version(options.version);
    message.result(static_cast<unsigned>(response.status));
    message.set(http::field::content_type, response.content_type);
    message.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : response.headers) message.set(name, value);
    message.keep_alive(options.keep_alive);
    if (options.keep_alive) message.set(http::field::keep_alive, std::format("timeout={}", timeout_.count()));
    message.content_length(response.body.size());
    if (!options.omit_body) message.body() = std::move(response.body);
    socket_.set_timeout(timeout_);
    ErrorCode error;
    http::write(socket_, message, error);
    return !error;
  }

  /// Closing a socket with unread input resets the connection, and the client could lose the response.
  void discard_input() {
    socket_.shut_down(asio::socket_base::shutdown_send);
    socket_.set_timeout(kLingerTimeout);
    buffer_.clear();
    for (ErrorCode error; !error;) socket_.read_some(buffer_.prepare(buffer_.max_size()), error);
  }

  DeadlineSocket socket_;
  ConnectionContext& context_;
  std::chrono::seconds timeout_;
  std::atomic<Clock::time_point> wait_start_ = Clock::now();
  std::atomic<bool> idle_ = false;
  boost::beast::flat_static_buffer<64 << 10> buffer_;  ///< also limits a chunk header and a trailer
};

}  // namespace kinegraph::cli
