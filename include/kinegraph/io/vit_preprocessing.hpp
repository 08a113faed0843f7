#pragma once

// preprocessor_config.json, as `ViTImageProcessor` of the transformers library interprets it.

#include "kinegraph/io/json.hpp"
#include "kinegraph/preprocess/rgb_input.hpp"

namespace kinegraph {
namespace detail {

/// A missing flag takes its default, but null is false, as in Python.
inline bool read_flag(const Json& json, const char* key, bool default_value) {
  const Json value = json.value(key, Json(default_value));
  return !value.is_null() && value.get<bool>();
}

/// Reads one number for all channels, or a list of three. If it is missing or null, `values` is unchanged.
inline void read_channel_values(const Json& json, const char* key, std::array<float, 3>& values) {
  const Json value = json.value(key, Json());
  if (value.is_null()) return;
  require(value.is_number() || (value.is_array() && value.size() == 3),
          "{} is {}, expected a number or a list of 3", key, value.dump());
  for (std::size_t i = 0; i < 3; ++i) (value.is_array() ? value[i] : value).get_to(values[i]);
}

/// Reads the side length of a square, given as a number, as [height, width] or as an object with those keys.
inline Index read_square_size(const Json& json, const char* key, Index default_value) {
  Json size = json.value(key, Json());
  if (size.is_null()) return default_value;
  if (size.is_number()) return size.get<Index>();
  if (size.is_object()) size = Json::array({size.value("height", Json()), size.value("width", Json())});
  require(size.size() == 2 && size[0].is_number() && size[0] == size[1],
          "{} is {}, expected an equal height and width", key, json[key].dump());
  return size[0].get<Index>();
}

}  // namespace detail

/// `image_size` is the side length that the network takes.
inline PixelFormat parse_vit_preprocessing(const Json& json, Index image_size) {
  PixelFormat format{.image = image_size};
  require(!detail::read_flag(json, "do_center_crop", false), "do_center_crop is true, expected false");
  if (detail::read_flag(json, "do_resize", true)) {
    const Index size = detail::read_square_size(json, "size", image_size);
    require(size == image_size, "size is {}, expected the model's image_size of {}", size, image_size);
    const Json resample = json.value("resample", Json());
    require(resample.is_null() || resample == 2 || resample == 3,
            "resample is {}, expected 2 (bilinear) or 3 (bicubic)", resample.dump());
    if (resample == 3) format.interpolation = Interpolation::kBicubic;
  }

  const Json factor =
      detail::read_flag(json, "do_rescale", true) ? json.value("rescale_factor", Json(1.0 / 255)) : Json(1);
  require(factor.is_number() && factor > 0, "rescale_factor is {}, expected a positive number",
          factor.dump());
  format.divisor = static_cast<float>(1 / factor.get<double>());

  if (detail::read_flag(json, "do_normalize", true)) {
    detail::read_channel_values(json, "image_mean", format.mean);
    detail::read_channel_values(json, "image_std", format.deviation);
    require(!std::ranges::contains(format.deviation, 0.0F), "image_std contains 0, expected non-zero values");
  } else {
    format.mean.fill(0);
    format.deviation.fill(1);
  }
  return format;
}

}  // namespace kinegraph
