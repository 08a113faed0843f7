#pragma once

#include "kinegraph/kernels/float/gemm.hpp"
#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// y[t, v] = x[t, v] W[v]': a linear layer with separate weights for each joint. A graph convolution shares
/// its weights across joints; this layer encodes joint identity.
template <class T>
struct JointLinear {
  using Scalar = T;

  Index joints, inputs, outputs;
  Parameter<T> weight;  ///< [joints, outputs, inputs]

  JointLinear(Index joint_count, Index in, Index out)
      : joints(joint_count),
        inputs(in),
        outputs(out),
        weight(Parameter<T>::random({joints, out, in}, Kind::weight, in)) {}

  struct Cache {
    Activation<T> x;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr,
                        Epilogue<T> epilogue = {}) const {
    require_joints("a joint embedding", x, joints);
    require_channels("a joint embedding", x, inputs);
    auto y = context.make<T>(x.with_channels(outputs));
    parallel_for(context.threads, joints, kernels::estimate_gemm_cost(x.frames(), inputs, outputs),
                 [&](Index v) {
                   const kernels::Panels<T> w{packed_.data() + v * get_packed_size(), inputs, outputs};
                   kernels::gemm(slice_joint(x, v), w, slice_joint(y, v), {.epilogue = epilogue});
                 });
    if (cache) cache->x = std::move(x);
    return y;
  }

  /// dW[v] = dy[:, v]' x[:, v],  dx[:, v] = dy[:, v] W[v]
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, JointLinear& grad) const {
    auto dx = context.make<T>(cache.x);
    const Index packed_size = kernels::get_packed_size<T>(outputs, inputs);
    const auto scratch = context.arena.allocate<T>(joints * packed_size);
    parallel_for(
        context.threads, joints, 2 * kernels::estimate_gemm_cost(dy.frames(), inputs, outputs), [&](Index v) {
          kernels::accumulate_gemm_tn(slice_joint(dy, v), slice_joint(cache.x, v),
                                      get_joint_weights(grad.weight.data(), v));
          kernels::gemm(slice_joint(dy, v),
                        kernels::pack(1, get_joint_weights(weight.data(), v), &scratch[v * packed_size]),
                        slice_joint(dx, v));
        });
    return dx;
  }

  void prepare(const Target& target) {
    T* packed = packed_.resize(joints * get_packed_size());
    parallel_for(target.threads, joints, get_packed_size(), [&](Index v) {
      kernels::pack(1, get_joint_weights(weight.data(), v).transposed(), packed + v * get_packed_size());
    });
  }

  void visit(this auto& self, auto&& f) { f("weight", self.weight); }

 private:
  Index get_packed_size() const { return kernels::get_packed_size<T>(inputs, outputs); }

  template <class U>
  Matrix<U> get_joint_weights(U* weights, Index joint) const {
    return {weights + joint * outputs * inputs, outputs, inputs};
  }

  /// [frames, channels]
  static Matrix<T> slice_joint(const Activation<T>& x, Index joint) {
    return {&x(joint, 0), x.frames(), x.channels, x.joints * x.channels};
  }

  kernels::AlignedBuffer<T> packed_;
};

}  // namespace kinegraph
