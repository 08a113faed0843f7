// Accepts connections and limits their number. This is the server's only translation unit with Boost.

#include "listener.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/url/authority_view.hpp>
#include <condition_variable>
#include <list>
#include <mutex>

#include "connection.hpp"
#include "loopback.hpp"

namespace kinegraph::cli {

bool is_loopback_host(std::string_view host) {
  boost::system::error_code error;
  const auto address = asio::ip::make_address(std::string(host), error);
  return error ? boost::beast::iequals(host, "localhost") : address.is_loopback();
}

bool is_loopback_authority(std::string_view authority) {
  const auto parsed = boost::urls::parse_authority(authority);
  return parsed.has_value() && !parsed->has_userinfo() &&
         is_loopback_host(std::string_view(parsed->encoded_host_address()));
}

class Listener::Implementation {
 public:
  Implementation(ServerOptions options, HttpHandlers handlers)
      : context_{.options = std::move(options), .handlers = std::move(handlers)} {}

  Index open() {
    const ServerOptions& options = context_.options;
    ErrorCode error;
    for (const auto& entry :
         Tcp::resolver(accept_loop_)
             .resolve(options.host, std::to_string(options.port), Tcp::resolver::passive, error)) {
      try {
        acceptor_ = Tcp::acceptor(accept_loop_, entry.endpoint());  // sets SO_REUSEADDR, binds and listens
        return acceptor_.local_endpoint().port();
      } catch (const boost::system::system_error& failure) {
        error = failure.code();
      }
    }
    fail("cannot listen on {} port {}: {}", options.host, options.port, error.message());
  }

  bool run() {
    while (!context_.stopping && accept_connection()) {
    }
    const bool stop_requested = context_.stopping.exchange(true);
    if (stop_requested) drain_backlog();
    ErrorCode ignored;
    std::ignore = acceptor_.close(ignored);

    std::unique_lock lock(mutex_);
    const auto all_closed = [&] { return connections_.empty(); };
    connection_closed_.wait_for(lock, kGracePeriod, all_closed);
    context_.grace_period_expired = true;
    for (Connection& connection : connections_) connection.close_if_idle();
    connection_closed_.wait(lock, all_closed);
    return stop_requested;
  }

  void close() {
    context_.stopping = true;
    asio::post(accept_loop_, [this] { acceptor_.cancel(); });
  }

  Index get_connection_count() {
    const std::scoped_lock lock(mutex_);
    return std::ssize(connections_);
  }

 private:
  using Tcp = asio::ip::tcp;
  using ErrorCode = boost::system::error_code;

  /// A connection is evicted only after the server has waited this long for its client.
  static constexpr std::chrono::milliseconds kEvictionTimeout{100};
  /// At shutdown, idle connections stay open this long, because a request may be in transit.
  static constexpr std::chrono::milliseconds kGracePeriod{300};
  static constexpr std::chrono::milliseconds kAcceptRetryDelay{10};

  /// Blocks until a client connects or `close` is called. Returns false if the listening socket is unusable.
  bool accept_connection() {
    Tcp::socket socket(socket_owner_);
    ErrorCode error;
    acceptor_.async_accept(socket, [&](const ErrorCode& result) { error = result; });
    accept_loop_.restart();
    accept_loop_.run();
    if (error == asio::error::bad_descriptor || error == asio::error::invalid_argument) return false;
    if (error) {
      std::this_thread::sleep_for(kAcceptRetryDelay);  // for example, out of file descriptors
    } else {
      start_connection(std::move(socket));
    }
    return true;
  }

  /// Accepts the connections that the kernel has established, which closing the acceptor would reset.
  void drain_backlog() {
    acceptor_.non_blocking(true);
    // The count is bounded, because clients can keep connecting.
    for (int i = 0; i <= Tcp::acceptor::max_listen_connections; ++i) {
      Tcp::socket socket(socket_owner_);
      ErrorCode error;
      std::ignore = acceptor_.accept(socket, error);
      if (error) return;
      start_connection(std::move(socket));
    }
  }

  void start_connection(Tcp::socket socket) {
    std::unique_lock lock(mutex_);
    auto connection = connections_.end();
    try {
      if (!has_capacity() && !evict_slowest_connection(lock)) {
        lock.unlock();
        Connection(std::move(socket), context_)
            .reject(
                {503, std::format("too many connections, the limit is {}", context_.options.connections)});
        return;
      }
      connection = connections_.emplace(connections_.end(), std::move(socket), context_);
      std::thread([this, connection] { serve_connection(connection); }).detach();
    } catch (const std::exception&) {  // out of threads or memory: only this connection is closed
      if (lock.owns_lock() && connection != connections_.end()) connections_.erase(connection);
    }
  }

  void serve_connection(std::list<Connection>::iterator connection) {
    try {
      connection->serve_requests();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): out of memory closes this connection
    }
    const std::scoped_lock lock(mutex_);
    connections_.erase(connection);
    connection_closed_.notify_all();
  }

  bool has_capacity() const { return std::ssize(connections_) < context_.options.connections; }

  /// Returns whether there is capacity for another connection afterwards.
  bool evict_slowest_connection(std::unique_lock<std::mutex>& lock) {
    const auto slowest = std::ranges::min_element(connections_, {}, &Connection::get_wait_start);
    if (slowest->get_wait_start() > Clock::now() - kEvictionTimeout) return false;
    slowest->evict();
    return connection_closed_.wait_for(lock, kEvictionTimeout, [&] { return has_capacity(); });
  }

  ConnectionContext context_;
  asio::io_context accept_loop_;
  /// Never run. If the clients' sockets belonged to `accept_loop_`, each packet would wake its thread.
  asio::io_context socket_owner_;
  Tcp::acceptor acceptor_{accept_loop_};
  std::mutex mutex_;
  std::condition_variable connection_closed_;
  std::list<Connection> connections_;
};

Listener::Listener(ServerOptions options, HttpHandlers handlers)
    : implementation_(std::make_unique<Implementation>(std::move(options), std::move(handlers))) {}
Listener::~Listener() = default;
Index Listener::open() { return implementation_->open(); }
bool Listener::run() { return implementation_->run(); }
void Listener::close() { implementation_->close(); }
Index Listener::get_connection_count() { return implementation_->get_connection_count(); }

}  // namespace kinegraph::cli
