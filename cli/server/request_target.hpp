#pragma once

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <string_view>

#include "http.hpp"

namespace kinegraph::cli {

/// Sets the path and the query of `request` from an origin-form or absolute-form `target`. The latter also
/// overrides the authority (RFC 9112 section 3.2.2).
inline void parse_request_target(std::string_view target, HttpRequest& request) {
  namespace urls = boost::urls;
  const std::string_view resource = target.substr(0, target.find('?'));
  const bool is_absolute = !resource.starts_with('/');
  const auto url = is_absolute ? urls::parse_absolute_uri(resource) : urls::parse_origin_form(resource);
  require(url.has_value() && (!is_absolute || !url->encoded_host().empty()),
          "the request target is \"{}\", expected a path or an absolute URL", target);
  request.path = url->encoded_path().empty() ? "/" : url->path();
  if (is_absolute) request.authority = std::string_view(url->encoded_authority());
  if (resource.size() == target.size()) return;

  // Clients leave characters such as '[', '|' and UTF-8 unescaped in a query. The URL parser rejects those,
  // whereas `set_encoded_query` escapes them.
  const auto query = urls::make_pct_string_view(target.substr(resource.size() + 1));
  require(query.has_value(), "invalid percent-encoding in the query of \"{}\"", target);
  urls::url escaped;
  escaped.set_encoded_query(*query);
  urls::encoding_opts form_encoding;
  form_encoding.space_as_plus = true;
  for (const auto& parameter : escaped.encoded_params()) {
    if (!parameter.key.empty())
      request.query.emplace(parameter.key.decode(form_encoding), parameter.value.decode(form_encoding));
  }
}

}  // namespace kinegraph::cli
