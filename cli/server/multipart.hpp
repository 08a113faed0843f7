#pragma once

// multipart/form-data bodies with one part (RFC 7578, and RFC 2046 section 5.1.1).

#include <optional>
#include <string>
#include <string_view>

#include "beast.hpp"
#include "kinegraph/core/error.hpp"

namespace kinegraph::cli {

/// Returns the boundary parameter of `content_type`, or nullopt if the type is not multipart/form-data.
inline std::optional<std::string> parse_multipart_boundary(std::string_view content_type) {
  constexpr std::size_t kMaxBoundaryLength = 70;
  const std::string_view media_type = content_type.substr(0, content_type.find_first_of("; \t"));
  if (!boost::beast::iequals(media_type, "multipart/form-data")) return std::nullopt;
  for (const auto& [name, value] : boost::beast::http::param_list(content_type.substr(media_type.size()))) {
    if (!boost::beast::iequals(name, "boundary")) continue;
    require_in_range("the multipart boundary's length", value.size(), 1, kMaxBoundaryLength);
    return std::string(value);
  }
  fail("Content-Type is \"{}\", expected a boundary parameter", content_type);
}

struct MultipartDelimiter {
  std::size_t begin;  ///< the offset of the CRLF before the boundary, or 0 at the start of the body
  std::size_t end;    ///< the offset of the CRLF after the boundary, unless `is_closing`
  bool is_closing;
};

/// Returns the first delimiter line at or after `offset`. Throws if there is none.
inline MultipartDelimiter find_multipart_delimiter(std::string_view body, std::string_view boundary,
                                                   std::size_t offset) {
  const std::string pattern = std::format("\r\n--{}", boundary);
  const auto parse_delimiter = [&](std::size_t begin,
                                   std::size_t boundary_end) -> std::optional<MultipartDelimiter> {
    if (body.substr(boundary_end).starts_with("--"))
      return MultipartDelimiter{.begin = begin, .end = body.size(), .is_closing = true};
    const std::size_t end = body.find_first_not_of(" \t", boundary_end);
    if (end == body.npos || !body.substr(end).starts_with("\r\n")) return std::nullopt;
    return MultipartDelimiter{.begin = begin, .end = end, .is_closing = false};
  };
  if (offset == 0 && body.starts_with(pattern.substr(2))) {  // the first line has no CRLF before it
    if (const auto delimiter = parse_delimiter(0, pattern.size() - 2)) return *delimiter;
  }
  for (; (offset = body.find(pattern, offset)) != body.npos; ++offset) {
    if (const auto delimiter = parse_delimiter(offset, offset + pattern.size())) return *delimiter;
  }
  fail("truncated multipart body: {} bytes without the closing delimiter \"--{}--\"", body.size(), boundary);
}

/// Returns the content of the only part of `body`, in the same allocation. The part's headers are ignored.
inline std::string extract_multipart_content(std::string body, std::string_view boundary) {
  constexpr std::string_view kHeaderTerminator = "\r\n\r\n";
  const MultipartDelimiter first = find_multipart_delimiter(body, boundary, 0);
  require(!first.is_closing, "the multipart body has no parts, expected 1");
  const MultipartDelimiter second = find_multipart_delimiter(body, boundary, first.end);
  require(second.is_closing, "the multipart body has several parts, expected 1");
  body.resize(second.begin);
  const std::size_t header_end = body.find(kHeaderTerminator, first.end);
  require(header_end != body.npos, "the part in the multipart body has no empty line after its headers");
  body.erase(0, header_end + kHeaderTerminator.size());
  return body;
}

}  // namespace kinegraph::cli
