#pragma once

#include <string>

#include "kinegraph/core/error.hpp"
#include "kinegraph/core/index.hpp"

namespace kinegraph::cli {

struct ServerOptions {
  std::string host = "127.0.0.1", token{};
  Index port = 8080;
  // Upper limits; `body` is in bytes.
  Index body = 16 << 20, frames = 9000, streams = 256, queue = 128, connections = 512;
  Index timeout = 15, stream_timeout = 60;  ///< seconds
};

/// An error with the HTTP status of its response. Any other `Error` has status 400.
struct HttpError : Error {
  int status;
  HttpError(int status_code, const std::string& message) : Error(message), status(status_code) {}
};

}  // namespace kinegraph::cli
