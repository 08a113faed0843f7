#pragma once

#include <cstdint>

#include "kinegraph/core/matrix.hpp"
#include "kinegraph/core/tensor.hpp"
#include "kinegraph/data/interpolation.hpp"

namespace kinegraph {

/// [height, width, 3]: red, green and blue.
using Picture = xt::xtensor<std::uint8_t, 3>;
/// [height, width]: luma only.
using Grey = Matrix<const std::uint8_t>;

inline Index get_height(const Picture& picture) { return static_cast<Index>(picture.shape(0)); }
inline Index get_width(const Picture& picture) { return static_cast<Index>(picture.shape(1)); }

inline Picture make_picture(Index height, Index width, std::uint8_t fill_value = 0) {
  auto picture = Picture::from_shape({static_cast<std::size_t>(height), static_cast<std::size_t>(width), 3});
  std::fill_n(picture.data(), picture.size(), fill_value);
  return picture;
}

/// A sequential source of video frames. `VideoFile` in io/video.hpp implements it; so can a camera or a list
/// of tensors.
class Frames {
 public:
  Frames() = default;
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;
  virtual ~Frames() = default;

  /// Advances to the next frame; the first call loads frame 0. Returns false at the end.
  virtual bool next() = 0;
  /// Returns the current frame as a player displays it: upright, and with square pixels.
  virtual Picture picture() = 0;
  /// Returns the current frame's luma, valid until `next()`. It may be as stored, not as displayed.
  virtual Grey grey() = 0;
  /// Returns the mean frame rate, or 0 if it is unknown.
  virtual double get_fps() const { return 0; }
};

namespace detail {

/// Resizes [input_rows, row_size] to [output_rows, row_size] with a filter whose support widens
/// when downscaling. Weights are rounded as in Pillow, because pretrained models expect its output.
inline void resize_rows(const std::uint8_t* in, Index input_rows, Index row_size, std::uint8_t* out,
                        Index output_rows, Interpolation interpolation) {
  constexpr int kFractionBits = 22;
  const double scale = static_cast<double>(input_rows) / static_cast<double>(output_rows),
               filter_scale = std::max(scale, 1.0), support = filter_scale * get_filter_radius(interpolation);
  std::vector<std::int32_t> sums(row_size);
  for (Index row = 0; row < output_rows; ++row) {
    const double centre = (static_cast<double>(row) + 0.5) * scale;
    const Range window{std::max<Index>(std::lround(centre - support), 0),
                       std::min<Index>(std::lround(centre + support), input_rows)};
    const auto compute_weight = [&](Index i) {
      return compute_filter_weight(interpolation,
                                   std::abs(static_cast<double>(i) + 0.5 - centre) / filter_scale);
    };
    double weight_sum = 0;
    for (Index i = window.begin; i < window.end; ++i) weight_sum += compute_weight(i);
    std::ranges::fill(sums, 1 << (kFractionBits - 1));
    for (Index i = window.begin; i < window.end; ++i) {
      const auto coefficient =
          static_cast<std::int32_t>(std::lround(compute_weight(i) / weight_sum * (1 << kFractionBits)));
      for (Index v = 0; v < row_size; ++v) sums[v] += coefficient * in[i * row_size + v];
    }
    for (Index v = 0; v < row_size; ++v)
      out[row * row_size + v] = static_cast<std::uint8_t>(std::clamp(sums[v] >> kFractionBits, 0, 255));
  }
}

}  // namespace detail

/// Swaps rows and columns.
inline Picture transpose_picture(const Picture& picture) {
  const Index height = get_height(picture), width = get_width(picture);
  Picture result = make_picture(width, height);
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      for (Index c = 0; c < 3; ++c)
        result.data()[3 * (x * height + y) + c] = picture.data()[3 * (y * width + x) + c];
    }
  }
  return result;
}

/// Resizes in a horizontal pass, then a vertical pass.
inline Picture resize_picture(Picture picture, Index height, Index width,
                              Interpolation interpolation = Interpolation::kBilinear) {
  require(picture.size() > 0 && picture.shape(2) == 3, "the image shape is {}, expected [height, width, 3]",
          format_shape(get_dimensions(picture)));
  for (const Index row_count : {width, height}) {
    const Picture source = transpose_picture(picture);
    picture = make_picture(row_count, get_width(source));
    detail::resize_rows(source.data(), get_height(source), 3 * get_width(source), picture.data(), row_count,
                        interpolation);
  }
  return picture;
}

}  // namespace kinegraph
