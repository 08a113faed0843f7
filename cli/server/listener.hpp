#pragma once

#include <memory>

#include "http.hpp"

namespace kinegraph::cli {

/// An HTTP/1.1 listener with one thread per connection. At the connection limit it evicts the client that
/// it has been blocked on longest, so slow clients cannot starve the others.
class Listener {
 public:
  Listener(ServerOptions options, HttpHandlers handlers);
  ~Listener();

  /// Binds the listening socket, and returns its port.
  Index open();

  /// Serves requests until `close` is called, and then completes those in flight or in the listen backlog.
  /// Returns false if it stopped because the listening socket failed.
  bool run();

  /// Starts a graceful shutdown. Thread-safe, and may precede `run`.
  void close();

  Index get_connection_count();

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace kinegraph::cli
