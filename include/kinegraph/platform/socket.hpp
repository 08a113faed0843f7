#pragma once

#include <poll.h>

#include <cerrno>
#include <chrono>

namespace kinegraph::platform {

enum class Readiness : short { readable = POLLIN, writable = POLLOUT };

/// Blocks until a socket is ready or has an error. Returns false at the deadline; with one that has passed,
/// it only checks the socket.
inline bool wait_for_socket(int descriptor, Readiness readiness,
                            std::chrono::steady_clock::time_point deadline) {
  while (true) {
    const auto remaining =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now()).count();
    pollfd request{.fd = descriptor, .events = static_cast<short>(readiness), .revents = 0};
    const int ready_count = poll(&request, 1, remaining > 0 ? static_cast<int>(remaining) : 0);
    if (ready_count >= 0 || errno != EINTR) return ready_count > 0;
  }
}

}  // namespace kinegraph::platform
