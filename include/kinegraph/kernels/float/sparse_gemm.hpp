#pragma once

#include "kinegraph/kernels/epilogue.hpp"
#include "kinegraph/kernels/loops.hpp"

namespace kinegraph::kernels {

/// A sparse matrix in CSR format: row i has the entries from starts[i] up to starts[i + 1].
template <class T>
struct SparseRows {
  const int *starts, *columns;
  const T* values;
};

/// y = a x, plus `bias` in each row. `Aggregation` is for a small graph on many frames; this is for one large
/// graph, where cache misses on the rows of `x` dominate, so those rows are prefetched.
template <class T>
void sparse_gemm(int threads, SparseRows<T> a, ConstMatrix<T> x, Matrix<T> y, const T* bias,
                 Epilogue<T> epilogue) {
  constexpr Index kPrefetchDistance = 8, kValuesPerCacheLine = 64 / sizeof(T);
  const Index entries = a.starts[y.rows];
  // Threads get equal numbers of entries, since a few vertices may have most of them.
  parallel_ranges(threads, entries, y.columns, [&](Range task_entries) {
    const auto entry_to_row = [&](Index entry) {
      return std::ranges::lower_bound(a.starts, a.starts + y.rows, entry) - a.starts;
    };
    const Range rows{entry_to_row(task_entries.begin),
                     task_entries.end == entries ? y.rows : entry_to_row(task_entries.end)};
    dispatch_isa([&]<class R>(R) {
      constexpr int N = R::template lanes<T>;
      for (Index i = rows.begin; i < rows.end; ++i) {
        // `Count` contiguous vectors of the row stay in registers.
        const auto accumulate_vectors = [&]<int Count, int M>(std::integral_constant<int, Count>,
                                                              Lanes<M> c) KINEGRAPH_INLINE_LAMBDA {
          SimdVector<T, M> sums[Count];
#pragma GCC unroll 8
          for (int v = 0; v < Count; ++v) sums[v] = bias ? at(bias + v * M, c) : 0;
          for (Index e = a.starts[i]; e < a.starts[i + 1]; ++e) {
            const T *source = x.data + a.columns[e] * x.row_stride,
                    *next = x.data + a.columns[std::min(e + kPrefetchDistance, entries - 1)] * x.row_stride;
            const SimdVector<T, M> weight = a.values[e];
#pragma GCC unroll 8
            for (int v = 0; v < Count; ++v) {
              if (v * M % kValuesPerCacheLine == 0) __builtin_prefetch(next + c.first + v * M);
              sums[v].add_product(weight, at(source + v * M, c));
            }
          }
#pragma GCC unroll 8
          for (int v = 0; v < Count; ++v) at(&y(i, v * M), c) = epilogue(sums[v], Lanes<M>{c.first + v * M});
        };
        Index c = 0;
        for (; c + 8 * N <= y.columns; c += 8 * N)
          accumulate_vectors(std::integral_constant<int, 8>{}, Lanes<N>{c});
        for_each_vector<N>(c, y.columns,
                           [&](auto lanes) { accumulate_vectors(std::integral_constant<int, 1>{}, lanes); });
      }
    });
  });
}

}  // namespace kinegraph::kernels
