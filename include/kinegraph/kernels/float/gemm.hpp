#pragma once

// Matrix products: panels, blocked for the cache and partitioned among threads.

#include "kinegraph/kernels/float/packing.hpp"

namespace kinegraph::kernels {

/// The bytes of one operand that are assumed to stay in a core's L2 cache while the other is streamed.
inline constexpr Index kCacheBytes = 320 << 10;

/// The cost of a product, in the unit of `choose_task_count`. With few rows, reading B dominates.
constexpr Index estimate_gemm_cost(Index rows, Index depth, Index columns) {
  return std::max<Index>(rows, 8) * std::max<Index>(depth, 8) * std::max<Index>(columns, 16) / 12;
}

namespace detail {

/// Returns slice `part` of `part_count` of the memory that `rows` of `matrix` span.
template <class T>
PrefetchRange make_prefetch_slice(Matrix<const T> matrix, Range rows, Index part, Index part_count) {
  if (rows.size() <= 0) return {};
  const Range slice =
      partition_range((rows.size() - 1) * matrix.row_stride + matrix.columns, part, part_count);
  return {&matrix(rows.begin, 0) + slice.begin, slice.size() * Index{sizeof(T)}};
}

}  // namespace detail

/// c [rows, columns] = a [rows, depth] x b, on the calling thread.
template <class T>
void gemm(ConstMatrix<T> a, Panels<T> b, Matrix<T> c, GemmOutputOptions<T> options = {}) {
  constexpr Index kBytes = sizeof(T), kDepth = 512;
  // A small B stays in cache while short blocks of A are streamed. Otherwise a tall block of A stays.
  const bool b_fits_cache = b.size() * kBytes <= kCacheBytes;
  const Index depth = ceil_div(b.depth, ceil_div(b.depth, kDepth));
  const Index max_rows = b_fits_cache ? 2 * kTileRows : kCacheBytes / (depth * kBytes);
  const Index rows = round_up(ceil_div(a.rows, std::max<Index>(1, ceil_div(a.rows, max_rows))), kTileRows);

  for (Index row = 0; row < a.rows; row += rows) {
    const Range block{row, std::min(a.rows, row + rows)}, next{block.end, std::min(a.rows, block.end + rows)};
    for (Index k = 0; k < b.depth; k += depth) {
      const auto left = a.slice_rows(block).slice_columns({k, std::min(b.depth, k + depth)});
      for (Index p = 0; p < b.count(); ++p) {
        const Range columns = b.get_columns({p, p + 1});
        const T* panel = b.data + p * b.panel_size() + k * kPanelWidth<T>;
        const Index panel_bytes = left.columns * kPanelWidth<T> * kBytes;
        const PrefetchRange prefetch_range =
            b_fits_cache && next.size() > 0 ? detail::make_prefetch_slice(a, next, p, b.count())
            : p + 1 < b.count()             ? PrefetchRange{panel + b.panel_size(), panel_bytes}
                                            : PrefetchRange{b.data + b.size(), panel_bytes};
        multiply_panel(left, panel, c.slice_rows(block).slice_columns(columns),
                       options.offset_by(columns.begin).for_depth_block(k == 0, k + depth >= b.depth),
                       prefetch_range);
      }
    }
  }
}

/// c [m, n] += transpose(a [rows, m]) x b [rows, n], on the calling thread: the form of a weight's gradient.
template <class T>
void accumulate_gemm_tn(ConstMatrix<T> a, ConstMatrix<T> b, Matrix<T> c) {
  constexpr Index kRows = 256, kBlock = 384;
  alignas(64) T panel[kRows * kPanelWidth<T>];
  const Panels<T> layout{nullptr, 0, b.columns};
  const Index rows = ceil_div(a.rows, std::max<Index>(1, ceil_div(a.rows, kRows)));
  for (Index m = 0; m < c.rows; m += kBlock) {
    const Range block{m, std::min(c.rows, m + kBlock)};
    for (Index row = 0; row < a.rows; row += rows) {
      const Range row_block{row, std::min(a.rows, row + rows)},
          next{row_block.end, std::min(a.rows, row_block.end + rows)};
      for (Index p = 0; p < layout.count(); ++p) {
        const Range columns = layout.get_columns({p, p + 1});
        pack_panel(b.slice_rows(row_block).slice_columns(columns), panel);
        multiply_panel(a.slice_rows(row_block).slice_columns(block).transposed(), panel,
                       c.slice_rows(block).slice_columns(columns), {.add = true},
                       detail::make_prefetch_slice(a, next, p, layout.count()));
      }
    }
  }
}

/// Partitions a product among threads: calls `body(rows, panels)` for blocks that cover the result.
template <class T>
void for_each_gemm_block(int threads, Index rows, Panels<T> b, const auto& body) {
  const Index part_count = choose_task_count(threads, estimate_gemm_cost(rows, b.depth, b.columns));
  // Partition the larger operand, since every thread reads the whole of the other.
  run_parallel_tasks(threads, part_count, [&](Index part) {
    if (rows >= b.columns) return body(partition_range(rows, part, part_count), Range{0, b.count()});
    // Where a task's columns end inside a panel, that panel is partitioned by rows.
    const Range task_columns = partition_range(b.columns, part, part_count);
    const Range full_panels{ceil_div(task_columns.begin, kPanelWidth<T>),
                            part + 1 == part_count ? b.count() : task_columns.end / kPanelWidth<T>};
    const auto process_partial_panel = [&](Index panel) {
      const Range columns = b.get_columns({panel, panel + 1});
      const auto column_to_row = [&](Index column) {
        return (std::clamp(column, columns.begin, columns.end) - columns.begin) * rows / columns.size();
      };
      const Range row_range{column_to_row(task_columns.begin), column_to_row(task_columns.end)};
      if (row_range.size() > 0) body(row_range, Range{panel, panel + 1});
    };
    if (full_panels.begin > 0) process_partial_panel(full_panels.begin - 1);
    if (full_panels.size() > 0) body(Range{0, rows}, full_panels);
    if (full_panels.size() >= 0 && full_panels.end < b.count()) process_partial_panel(full_panels.end);
  });
}

/// The same, with the operands sliced for each block: calls `body(a, panels, c, options)`. Each value is
/// summed in the same order for any partition.
template <class T>
void for_each_gemm_slice(int threads, ConstMatrix<T> a, Matrix<T> c, GemmOutputOptions<T> options,
                         const auto& body) {
  const Panels<T> layout{nullptr, a.columns, c.columns};
  for_each_gemm_block(threads, a.rows, layout, [&](Range rows, Range panels) {
    const Range columns = layout.get_columns(panels);
    body(a.slice_rows(rows), panels, c.slice_rows(rows).slice_columns(columns),
         options.offset_by(columns.begin));
  });
}

/// `gemm` on all threads, for a B that is used once, and so is packed here.
template <class T>
void gemm(Context& context, ConstMatrix<T> a, ConstMatrix<T> b, Matrix<T> c,
          GemmOutputOptions<T> options = {}) {
  const auto storage = context.arena.allocate<T>(get_packed_size<T>(b.rows, b.columns));
  const Panels<T> packed = pack(context.threads, b, storage.data());
  for_each_gemm_slice(context.threads, a, c, options,
                      [&](auto left, Range panels, auto out, auto block_options) {
                        gemm(left, packed.slice_panels(panels), out, block_options);
                      });
}

/// `accumulate_gemm_tn` on all threads.
template <class T>
void accumulate_gemm_tn(Context& context, ConstMatrix<T> a, ConstMatrix<T> b, Matrix<T> c) {
  const Index part_count = choose_task_count(context.threads, estimate_gemm_cost(c.rows, a.rows, c.columns));
  // Threads take blocks of a large C. For a small one they take row ranges, each with a private C.
  const Index size = c.rows * c.columns;
  const Index block_count = std::min({part_count, c.rows, ceil_div(size * Index{sizeof(T)}, kCacheBytes)});
  const Index row_block_count = part_count / block_count;
  const auto partial = context.arena.zeros<T>((row_block_count - 1) * size);
  run_parallel_tasks(context.threads, row_block_count * block_count, [&](Index part) {
    const Index row_block = part / block_count;
    const Range rows = partition_range(a.rows, row_block, row_block_count),
                block = partition_range(c.rows, part % block_count, block_count);
    const Matrix<T> target =
        row_block == 0 ? c : Matrix<T>{&partial[(row_block - 1) * size], c.rows, c.columns};
    accumulate_gemm_tn(a.slice_rows(rows).slice_columns(block), b.slice_rows(rows), target.slice_rows(block));
  });
  parallel_for(context.threads, c.rows, (row_block_count - 1) * c.columns, [&](Index row) {
    for (Index row_block = 1; row_block < row_block_count; ++row_block) {
      const T* source = &partial[(row_block - 1) * size + row * c.columns];
      for (Index j = 0; j < c.columns; ++j) c(row, j) += source[j];
    }
  });
}

}  // namespace kinegraph::kernels
