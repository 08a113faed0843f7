#pragma once

// Loopback tests for host names. They use Boost, so listener.cpp defines them.

#include <string_view>

namespace kinegraph::cli {

/// Returns whether `host` is "localhost", in any case, or a loopback IP address. It does no DNS lookup.
bool is_loopback_host(std::string_view host);

/// Returns whether `authority` is a valid "host" or "host:port" with a loopback host.
bool is_loopback_authority(std::string_view authority);

}  // namespace kinegraph::cli
