#pragma once

#include <array>
#include <string>

#include "kinegraph/core/index.hpp"
#include "kinegraph/data/interpolation.hpp"

namespace kinegraph {

/// A model's per-frame video input. It is disabled if `image` and `features` are both 0.
struct RgbInput {
  Index image = 0;  ///< raw pixels: the side length of the square image
  // Or a frozen vision transformer's embedding of the windows around the frame:
  Index features = 0;
  Index window = 8, stride = 4;
  std::string vit{};       ///< only in format 1: its directory, relative to the model file's
  std::string checksum{};  ///< of its weights

  void visit(this auto& self, auto&& f) {
    f("image", self.image);
    f("features", self.features);
    f("window", self.window);
    f("stride", self.stride);
    f("vit", self.vit);
    f("checksum", self.checksum);
  }

  void set_frozen_defaults() {
    *this = {.image = 0, .features = 0, .window = 8, .stride = 4, .vit = "", .checksum = ""};
  }

  Index values() const { return features > 0 ? features : 3 * image * image; }
};

/// Resizing to `image` x `image`, then normalisation: (level / divisor - mean) / deviation, for each colour
/// channel.
struct PixelFormat {
  Index image = 0;
  std::array<float, 3> mean{0.5F, 0.5F, 0.5F}, deviation{0.5F, 0.5F, 0.5F};
  float divisor = 255;
  Interpolation interpolation = Interpolation::kBilinear;
};

}  // namespace kinegraph
