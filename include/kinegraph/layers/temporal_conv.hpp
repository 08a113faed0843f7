#pragma once

#include "kinegraph/kernels/float/convolution.hpp"
#include "kinegraph/kernels/weights.hpp"
#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// A temporal convolution, with weights shared across joints:
///   y[t] = sum_k x[t stride + k - taps / 2] W[:, :, k]',  with zeros beyond each end of a clip.
template <class T>
struct TemporalConv {
  using Scalar = T;

  Index inputs, outputs, stride;
  Parameter<T> weight;  ///< [outputs, inputs, taps, 1]

  TemporalConv(Index in, Index out, Index taps, Index frame_stride = 1)
      : TemporalConv(Dimensions{out, in, taps, 1}, frame_stride) {}

  /// Makes a convolution whose weight has the shape of a PyTorch Conv1d's.
  static TemporalConv conv1d(Index in, Index out, Index taps) { return {Dimensions{out, in, taps}, 1}; }

  using Cache = InputCache<T>;

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr,
                        Epilogue<T> epilogue = {}) const {
    require_channels("a temporal convolution", x, inputs);
    const auto get_length = [&](Index clip) { return ceil_div(x.clips[clip].size(), stride); };
    auto y = context.make<T>({Clips(context.arena, x.clips.count(), get_length), x.joints, outputs});
    if (!packed_weights_.bytes) {
      kernel_.forward(context, packed_weights_, x, y, epilogue);
    } else if constexpr (std::is_same_v<T, float>) {
      kernels::convolve_int8(context, x, *packed_weights_.bytes, stride, y, epilogue);
    }
    if (cache) cache->x = std::move(x);
    return y;
  }

  /// Each term of the sum is a linear layer. With s = t stride + k - taps / 2:
  ///   dW[:, :, k] = sum_t dy[t]' x[s],  dx[s] += dy[t] W[:, :, k].
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, TemporalConv& grad) const {
    auto dx = context.zeros<T>(cache.x);
    kernel_.backward(context, weight.data(), cache.x, dy, dx, grad.weight.data());
    return dx;
  }

  void prepare(const Target& target) {
    packed_weights_.prepare(target, weight, inputs, kernel_.get_plane_count(),
                            [&](T* packed) { kernel_.prepare(target.threads, weight.data(), packed); });
  }

  void visit(this auto& self, auto&& f) { f("weight", self.weight); }

 private:
  TemporalConv(const Dimensions& dimensions, Index frame_stride)
      : inputs(dimensions[1]),
        outputs(dimensions[0]),
        stride(frame_stride),
        weight(Parameter<T>::random(validate_dimensions(dimensions, frame_stride), Kind::weight,
                                    inputs * dimensions[2])),
        kernel_(inputs, outputs, dimensions[2], stride) {}

  static Dimensions validate_dimensions(Dimensions dimensions, Index frame_stride) {
    require_in_range("the number of taps", dimensions[2], 1, 63);
    require(dimensions[2] % 2 == 1, "the number of taps must be odd, not {}", dimensions[2]);
    require_in_range("stride", frame_stride, 1, 16);
    return dimensions;
  }

  kernels::Convolution<T> kernel_;
  kernels::KernelWeights<T> packed_weights_;
};

}  // namespace kinegraph
