#pragma once

#include "kinegraph/core/matrix.hpp"
#include "kinegraph/kernels/epilogue.hpp"

namespace kinegraph::kernels {

/// out = weights x in, for a few long rows: [outputs <= MaxOutputs, inputs] x [inputs, length].
/// Each row is read or written once, and that memory traffic is the cost of a Toom-Cook transform.
template <int MaxOutputs, class T>
void combine_rows(ConstMatrix<T> weights, ConstMatrix<T> in, Matrix<T> out, bool add = false,
                  Epilogue<T> epilogue = {}) {
  if constexpr (MaxOutputs > 4) {
    if (out.rows <= MaxOutputs - 4) return combine_rows<MaxOutputs - 4>(weights, in, out, add, epilogue);
  }
  constexpr int kMaxInputs = 16;
  T factors[kMaxInputs][MaxOutputs] = {};
  for (Index j = 0; j < in.rows; ++j) {
    for (Index i = 0; i < out.rows; ++i) factors[j][i] = weights(i, j);
  }
  dispatch_isa([&]<class R>(R) {
    const auto source = in;
    const auto target = out;
    const auto local_epilogue = epilogue;
    for_each_vector<R::template lanes<T>>(0, target.columns, [&](auto c) {
      using Values = SimdVector<T, c.count>;
      Values sums[MaxOutputs];
#pragma GCC unroll 16
      for (int i = 0; i < MaxOutputs; ++i) sums[i] = 0;
      for (Index j = 0; j < source.rows; ++j) {
        const Values values = at(&source(j, 0), c);
#pragma GCC unroll 16
        for (int i = 0; i < MaxOutputs; ++i) sums[i].add_product(factors[j][i], values);
      }
#pragma GCC unroll 16
      for (int i = 0; i < MaxOutputs; ++i) {
        if (i >= target.rows) continue;
        if (add) sums[i] += at(&target(i, 0), c);
        at(&target(i, 0), c) = local_epilogue(sums[i], c);
      }
    });
  });
}

}  // namespace kinegraph::kernels
