#pragma once

// Settings to and from JSON. A settings struct lists its fields in `visit`, as a layer lists its parts.

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "kinegraph/core/visit.hpp"
#include "kinegraph/graph/skeleton.hpp"
#include "kinegraph/io/json_text.hpp"

namespace kinegraph {

using Json = nlohmann::json;

KINEGRAPH_COLD inline Json parse_json(std::string_view source) {
  static constexpr int kMaxDepth = 32;  // copying or printing a deeper value could overflow the stack
  try {
    const auto check_depth = [](int depth, Json::parse_event_t, Json&) {
      require(depth <= kMaxDepth, "the JSON is nested more than {} deep", kMaxDepth);
      return true;
    };
    return Json::parse(source, check_depth, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    fail("the JSON cannot be read: {}", error.what());
  }
}

template <class T>
KINEGRAPH_COLD Json write_settings(const T& value) {
  if constexpr (std::is_same_v<T, JsonText>) {
    return parse_json(value.text);
  } else if constexpr (requires { Json(value); }) {
    return value;
  } else if constexpr (std::is_same_v<T, Edge>) {
    return {value.from, value.to};
  } else if constexpr (requires { value.begin(); }) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(write_settings(item));
    return list;
  } else {
    Json object = Json::object();
    visit_members(value, [&](const char* key, const auto& field) { object[key] = write_settings(field); });
    return object;
  }
}

namespace detail {

/// A skeleton may list its joints by name, and use those names in place of joint indices.
KINEGRAPH_COLD inline Json resolve_joint_names(Json skeleton) {
  if (skeleton.contains("joints") && skeleton["joints"].is_array()) skeleton["names"] = skeleton["joints"];
  if (!skeleton.contains("names") || !skeleton["names"].is_array() || skeleton["names"].empty())
    return skeleton;
  const Json names = skeleton["names"];
  require_in_range("the number of joints", std::ssize(names), 1, Graph::kMaxVertices);
  for (const Json& name : names)
    require(std::count(names.begin(), names.end(), name) == 1, "two joints are named {}", name.dump());
  if (!skeleton["joints"].is_number()) skeleton["joints"] = names.size();
  const auto resolve_names = [&](const auto& self, Json& value) -> void {
    if (value.is_array()) {
      for (Json& item : value) self(self, item);
    } else if (value.is_string()) {
      const auto match = std::ranges::find(names, value);
      require(match != names.end(), "no joint is named {}", value.dump());
      value = match - names.begin();
    }
  };
  for (const char* key : {"bones", "mirror_pairs", "wrists", "torso"}) {
    if (skeleton.contains(key)) resolve_names(resolve_names, skeleton[key]);
  }
  return skeleton;
}

}  // namespace detail

/// Sets the fields that `json` gives and keeps the rest. An unknown key or a wrong type is an error.
template <class T>
KINEGRAPH_COLD void read_settings(const Json& json, T& value, const std::string& name) {
  const auto require_type = [&](bool condition, const char* expected) {
    if (!condition) fail("{} is {}, expected {}", name, json.dump(-1, ' ', true).substr(0, 60), expected);
  };
  if constexpr (std::is_same_v<T, Json>) {
    require_type(json.is_object(), "an object");
    value.update(json);
  } else if constexpr (std::is_same_v<T, JsonText>) {
    require_type(json.is_object(), "an object");
    value = json;
  } else if constexpr (std::is_same_v<T, std::string>) {
    require_type(json.is_string(), "text");
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    require_type(json.is_boolean(), "true or false");
    json.get_to(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    require_type(json.is_number(), "a number");
    const double number = json.get<double>();
    if (std::is_integral_v<T>)
      require_type(json.is_number_integer() || (number == std::floor(number) && std::abs(number) < 1e15),
                   "a whole number");
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, Edge>) {
    require_type(json.is_array() && json.size() == 2, "a pair of joints");
    read_settings(json[0], value.from, name);
    read_settings(json[1], value.to, name);
  } else if constexpr (requires { value.begin(); }) {
    require_type(json.is_array(), "a list");
    value.clear();
    for (const Json& item : json) read_settings(item, value.emplace_back(), name);
  } else {
    require_type(json.is_object(), "an object");
    const Json fields = std::is_same_v<T, Skeleton> ? detail::resolve_joint_names(json) : json;
    std::vector<std::string> keys;
    visit_members(value, [&](const char* key, auto& field) {
      keys.emplace_back(key);
      if (fields.contains(key)) read_settings(fields[key], field, name.empty() ? key : name + "." + key);
    });
    for (const auto& item : fields.items()) {
      if (std::ranges::contains(keys, item.key())) continue;
      fail("unknown setting \"{}\"{}{}, expected one of: {}", item.key(), name.empty() ? "" : " in ", name,
           join(keys));
    }
  }
}

}  // namespace kinegraph
