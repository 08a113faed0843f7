#pragma once

// Access control: a bearer token, or else the Host and Origin headers.

#include <algorithm>
#include <cctype>
#include <string_view>

#include "http.hpp"
#include "loopback.hpp"

namespace kinegraph::cli {

inline bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(
      left, right, [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

/// The running time does not depend on which bytes differ. `secret` must not be empty.
inline bool equals_in_constant_time(std::string_view candidate, std::string_view secret) {
  std::size_t differences = candidate.size() ^ secret.size();
  for (std::size_t i = 0; i < candidate.size(); ++i)
    differences |= static_cast<unsigned char>(candidate[i] ^ secret[i % secret.size()]);
  return differences == 0;
}

/// Throws an `HttpError` with status 401 or 403 unless `request` is authorized.
inline void require_access(const HttpRequest& request, std::string_view token) {
  if (!token.empty()) {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view authorization = request.authorization;
    if (equals_ignoring_case(authorization.substr(0, kScheme.size()), kScheme) &&
        equals_in_constant_time(authorization.substr(kScheme.size()), token))
      return;
    throw HttpError(401, "missing or invalid token, expected the header Authorization: Bearer TOKEN");
  }
  // A web page can reach a loopback address through DNS rebinding or a cross-origin request.
  if (!request.authority.empty() && !is_loopback_authority(request.authority))
    throw HttpError(403, std::format("Host is \"{}\", expected a loopback host as the server has no token",
                                     request.authority));
  if (!request.origin.empty() && !equals_ignoring_case(request.origin, "http://" + request.authority))
    throw HttpError(403, std::format(R"(Origin is "{}", expected "http://{}" as the server has no token)",
                                     request.origin, request.authority));
}

}  // namespace kinegraph::cli
