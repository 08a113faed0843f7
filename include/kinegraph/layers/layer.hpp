#pragma once

// The layer interface. A layer is a value type: there is no base class, tape or automatic differentiation.
//
//   forward(x, context, cache)          Stores what backward needs in `cache`, unless it is null. Training or
//                                       evaluation is chosen by `context.mode`: see core/context.hpp.
//   backward(dy, context, cache, grad)  Adds the parameters' gradients to `grad`, a second object of the
//                                       layer's own type, and returns dx. "dz" denotes d loss / dz.
//   visit(f)                            Lists the parameters and sublayers: see core/parameter.hpp.
//   prepare(target)                     Optional: derives packed weights from the parameters.
//
// Some layers' forward also takes an `Epilogue`, which fuses a following batch norm or ReLU into the kernel.
// Activations are passed by value. Pass one with std::move at its last use, so the layer can work in place.

#include <concepts>
#include <utility>

#include "kinegraph/core/parameter.hpp"
#include "kinegraph/kernels/epilogue.hpp"
#include "kinegraph/kernels/loops.hpp"

namespace kinegraph {

template <class L>
concept Layer = std::copyable<L> && requires(const L layer, L grad, Activation<typename L::Scalar> x,
                                             Context context, typename L::Cache cache) {
  { layer.forward(x, context) } -> std::same_as<decltype(x)>;
  { layer.forward(x, context, &cache) } -> std::same_as<decltype(x)>;
  { layer.backward(x, context, std::as_const(cache), grad) } -> std::same_as<decltype(x)>;
};

/// Returns a sublayer's cache, or null if `cache` is null, as in inference.
template <class Cache, class Inner>
Inner* inner(Cache* cache, Inner Cache::* member) {
  return cache ? &(cache->*member) : nullptr;
}

/// The base of a cache that holds its layer's input. To save memory, the enclosing layer may release an input
/// that is cheap to recompute, and pass `with_input(x)` to backward.
template <class T>
struct InputCache {
  Activation<T> x;

  void release_input() { x = {}; }
  auto with_input(this auto self, Activation<T> input) {
    self.x = std::move(input);
    return self;
  }
};

inline void require_channels(const char* layer, const Shape& x, Index channels) {
  require(x.channels == channels, "{} expects {} channels, not {}", layer, channels, x.channels);
}

inline void require_joints(const char* layer, const Shape& x, Index joints) {
  require(x.joints == joints, "{} expects {} joints, not {}", layer, joints, x.joints);
}

using kernels::Epilogue;
using kernels::Row;
using kernels::Sums;

}  // namespace kinegraph
