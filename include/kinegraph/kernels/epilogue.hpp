#pragma once

#include "kinegraph/kernels/simd.hpp"

namespace kinegraph::kernels {

/// The operations that a kernel applies to an output while it is still in a register: a per-channel scale and
/// shift, then a ReLU. Inference batch norm has this form, so it needs no separate pass.
template <class T>
struct Epilogue {
  const T* scale = nullptr;  ///< set both `scale` and `shift`, or neither
  const T* shift = nullptr;
  bool relu = false;

  /// Returns the epilogue for the channels from `channel` on.
  KINEGRAPH_INLINE Epilogue offset_by(Index channel) const {
    return scale ? Epilogue{scale + channel, shift + channel, relu} : *this;
  }

  template <int N>
  KINEGRAPH_INLINE SimdVector<T, N> operator()(SimdVector<T, N> value, Lanes<N> channel) const {
    if (scale) {
      SimdVector<T, N> scaled = at(shift, channel);
      scaled.add_product(value, at(scale, channel));
      value = scaled;
    }
    return relu ? mask_if_positive(value, value) : value;
  }
};

}  // namespace kinegraph::kernels
