#pragma once

#include <optional>

#include "kinegraph/core/parameter.hpp"
#include "kinegraph/kernels/integer/int16_gemm.hpp"
#include "kinegraph/kernels/integer/int8_gemm.hpp"

namespace kinegraph::kernels {

/// A layer's weights in the layout of its forward kernel: one or more [inputs, outputs] matrices, quantised
/// if the target's precision is int8 and an integer kernel is faster, and packed in T otherwise.
template <class T>
class KernelWeights {
 public:
  /// If set, these replace the matrices: see int8_gemm.hpp.
  std::optional<Int8Weights> bytes;

  /// The weight is [outputs, inputs, taps]. `pack(storage)` writes the panels of `count` matrices.
  void prepare(const Target& target, const Parameter<T>& weight, Index inputs, Index count,
               const auto& pack) {
    const auto outputs = static_cast<Index>(weight.value.shape()[0]);
    const IntegerKernel integer_kernel =
        target.precision == Precision::int8 ? select_integer_kernel() : IntegerKernel::none;
    layout_ = {nullptr, inputs, outputs};
    bytes.reset();
    int16_weights_.clear();
    if constexpr (std::is_same_v<T, float>) {
      const Index taps = weight.size() / (outputs * inputs);
      if (integer_kernel == IntegerKernel::int8 && Int8Weights::supports_shape(inputs, outputs, taps)) {
        bytes.emplace(target.threads, weight.data(), inputs, outputs, taps);
      } else {
        pack(packed_.resize(count * layout_.size()));
      }
      if (integer_kernel == IntegerKernel::int16 && Int16Weights::supports_shape(inputs, outputs)) {
        for (Index i = 0; i < count; ++i) int16_weights_.emplace_back(get_panels(i));
      }
      if (bytes || !int16_weights_.empty()) packed_ = {};
    } else {
      pack(packed_.resize(count * layout_.size()));
    }
  }

  /// c = a x matrix `i`, on the calling thread.
  void multiply(ConstMatrix<T> a, Index i, Matrix<T> c, GemmOutputOptions<T> options) const {
    multiply_panel_range(a, i, {0, layout_.count()}, c, options);
  }

  /// c = a x the only matrix, on all threads.
  void multiply(Context& context, ConstMatrix<T> a, Matrix<T> c, GemmOutputOptions<T> options) const {
    if constexpr (std::is_same_v<T, float>) {
      if (bytes) return linear_int8(context, a, *bytes, c, options);
    }
    for_each_gemm_slice(context.threads, a, c, options,
                        [&](auto left, Range panels, auto out, auto block_options) {
                          multiply_panel_range(left, 0, panels, out, block_options);
                        });
  }

 private:
  Panels<T> get_panels(Index i) const {
    return {packed_.data() + i * layout_.size(), layout_.depth, layout_.columns};
  }

  void multiply_panel_range(ConstMatrix<T> a, Index i, Range panels, Matrix<T> c,
                            GemmOutputOptions<T> options) const {
    if constexpr (std::is_same_v<T, float>) {
      if (!int16_weights_.empty()) return gemm_int16(a, int16_weights_[i], panels, c, options);
    }
    kernels::gemm(a, get_panels(i).slice_panels(panels), c, options);
  }

  Panels<T> layout_;
  AlignedBuffer<T> packed_;
  std::vector<Int16Weights> int16_weights_;
};

}  // namespace kinegraph::kernels
