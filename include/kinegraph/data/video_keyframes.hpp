#pragma once

#include "kinegraph/data/keyframes.hpp"
#include "kinegraph/data/picture.hpp"
#include "kinegraph/kernels/integer/pixels.hpp"

namespace kinegraph {

/// H = -sum p log2 p, over the relative frequencies p of the grey levels (SLR-Net, equations 10 and 11).
inline double compute_entropy(Grey picture) {
  double entropy = 0;
  for (const double count : kernels::compute_histogram(picture)) {
    const double p = count / static_cast<double>(picture.rows * picture.columns);
    if (p > 0) entropy -= p * std::log2(p);
  }
  return entropy;
}

/// Computes keyframe metrics incrementally. Stores the previous frame, and three values per frame.
class KeyframeFinder {
 public:
  void add(Grey picture) {
    require(picture.rows > 0 && picture.columns > 0 && picture.column_stride == 1,
            "the greyscale image is {}x{} with column stride {}, expected a non-empty row-major image",
            picture.columns, picture.rows, picture.column_stride);
    if (frames() == 0) previous_ = allocate_uninitialized<std::uint8_t>({picture.rows, picture.columns});
    require(get_dimensions(previous_) == Dimensions{picture.rows, picture.columns},
            "frame {} differs in size from the first frame", frames());
    const Matrix<std::uint8_t> previous{previous_.data(), picture.rows, picture.columns};
    measures_.push_back({frames() == 0 ? 0 : kernels::sum_absolute_differences(picture, previous),
                         kernels::sum_absolute_laplacian(picture) / 6,  // equations 8 and 9
                         compute_entropy(picture)});
    for (Index y = 0; y < picture.rows; ++y) std::copy_n(&picture(y, 0), picture.columns, &previous(y, 0));
  }

  Index frames() const { return std::ssize(measures_); }
  std::vector<Index> keyframes(KeyframeOptions options = {}) const {
    return choose_keyframes(measures_, options);
  }

 private:
  Tensor<std::uint8_t> previous_;
  std::vector<FrameMeasure> measures_;
};

}  // namespace kinegraph
