#pragma once

// The HTTP messages that the listener and the routes exchange.

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "options.hpp"

namespace kinegraph::cli {

/// A request whose header section has been parsed. An absent header is an empty string.
struct HttpRequest {
  std::string method{};
  std::string path{};                               ///< percent-decoded
  std::multimap<std::string, std::string> query{};  ///< percent-decoded
  std::string authority{};                          ///< from an absolute-form target, or else the Host header
  std::string origin{};
  std::string authorization{};
  /// Receives the body, and returns it or the only part of a multipart form. Throws an `Error` if it is
  /// malformed or exceeds a limit. Call it at most once. An unread body closes the connection.
  std::function<std::string()> read_body{};
};

struct HttpResponse {
  int status = 200;
  std::string content_type{};
  std::string body{};
  std::vector<std::pair<std::string, std::string>> headers{};
};

/// Both are called concurrently, on the connections' threads.
struct HttpHandlers {
  std::function<HttpResponse(const HttpRequest&)> handle_request;
  /// Returns the response to an error that occurred before there was an `HttpRequest`.
  std::function<HttpResponse(const HttpError&)> handle_error;
};

}  // namespace kinegraph::cli
