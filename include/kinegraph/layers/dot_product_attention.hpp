#pragma once

#include <cmath>
#include <optional>

#include "kinegraph/kernels/float/gemm.hpp"
#include "kinegraph/kernels/float/softmax.hpp"
#include "kinegraph/layers/dropout.hpp"

namespace kinegraph {

/// For each clip and head:  P = softmax(Q K' / sqrt(d)),  y = dropout(P) V.
/// x is [clips, steps, 1, 3 width]: Q, K and V concatenated, each split into heads of d channels.
///
/// A step attends only to its own clip, which replaces a padding mask: batches have no padding.
/// If `reach` > 0, it attends only to steps within that distance, so the cost is linear in the clip length.
/// P is computed in blocks of rows, and recomputed in backward instead of cached.
template <class T>
struct DotProductAttention {
  using Scalar = T;

  Index heads;
  Dropout<T> dropout;
  Index reach = 0;  ///< the attention radius, in steps; 0 is the whole clip

  struct Cache {
    Activation<T> x;
    std::optional<Random> mask_generator;  ///< generates the dropout masks; empty in evaluation
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    require_joints("attention", x, 1);
    require(x.channels % (3 * heads) == 0, "attention cannot split {} channels into Q, K and V for {} heads",
            x.channels, heads);
    const auto mask_generator =
        context.is_training(cache) ? std::optional(Random(context.random.next_bits())) : std::nullopt;
    if (cache) *cache = {x, mask_generator};
    auto y = context.make<T>(x.with_channels(x.channels / 3));
    for_each_head(x, context, [&](const Head& head, Scratch thread_scratch) {
      Random random = mask_generator.value_or(Random()).fork(head.index);
      for_each_block(head, [&](Block block) {
        Scratch scratch = thread_scratch;
        const auto p = compute_probabilities(x, head, block, scratch);
        if (mask_generator && dropout.rate > 0) multiply_elementwise(p, draw_mask(p, random, scratch));
        kernels::gemm(p, scratch.pack(head.slice(x, block.keys, kV)), head.slice(y, block.queries));
      });
    });
    return y;
  }

  /// dV = dropout(P)' dy,  dP = dropout(dy V'),  dS = P (dP - the row's sum of P dP) / sqrt(d),
  /// dQ = dS K,  dK = dS' Q.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache,
                         DotProductAttention& /*grad*/) const {
    const auto& x = cache.x;
    auto dx = context.zeros<T>(x);
    for_each_head(x, context, [&](const Head& head, Scratch thread_scratch) {
      Random random = cache.mask_generator.value_or(Random()).fork(head.index);
      for_each_block(head, [&](Block block) {
        Scratch scratch = thread_scratch;
        const auto dy_block = head.slice(dy, block.queries);
        const auto p = compute_probabilities(x, head, block, scratch),
                   d = scratch.allocate_matrix(p.rows, p.columns);
        kernels::gemm(dy_block, scratch.pack(head.slice(x, block.keys, kV).transposed()), d);
        auto p_dropped = p;
        if (cache.mask_generator && dropout.rate > 0) {
          p_dropped = draw_mask(p, random, scratch);
          multiply_elementwise(d, p_dropped);
          multiply_elementwise(p_dropped, p);
        }
        kernels::accumulate_gemm_tn(p_dropped, dy_block, head.slice(dx, block.keys, kV));
        kernels::softmax_backward<T>(p, d, get_scale(head.d));
        kernels::gemm(d, scratch.pack(head.slice(x, block.keys, kK)), head.slice(dx, block.queries, kQ));
        kernels::accumulate_gemm_tn(d, head.slice(x, block.queries, kQ), head.slice(dx, block.keys, kK));
      });
    });
    return dx;
  }

  void visit(this auto& /*self*/, auto&& /*f*/) {}

 private:
  static constexpr Index kQ = 0, kK = 1, kV = 2;

  /// One head of one clip.
  struct Head {
    Index index;  ///< in the global batch
    Range steps;
    Index first_channel, d, width;

    /// Returns this head's [rows, d] submatrix of `x`. `section` selects `kQ`, `kK` or `kV`.
    Matrix<T> slice(const Activation<T>& x, Range rows, Index section = 0) const {
      return {&x(rows.begin, section * width + first_channel), rows.size(), d, x.channels};
    }
  };

  /// A range of rows of P, and the range of columns that holds their nonzero entries.
  struct Block {
    Range queries, keys;
  };

  /// A per-thread bump allocator. Allocations from a copy are released when that copy is destroyed.
  struct Scratch {
    T* next;

    static Index get_required_size(Index queries, Index keys, Index d) {
      const Index packed_size =
          std::max(kernels::get_packed_size<T>(d, keys), kernels::get_packed_size<T>(keys, d));
      return 3 * (packed_size + queries * round_up(keys, 16));
    }
    Matrix<T> allocate_matrix(Index rows, Index columns) {
      return {std::exchange(next, next + rows * round_up(columns, 16)), rows, columns, round_up(columns, 16)};
    }
    kernels::Panels<T> pack(Matrix<T> b) {
      return kernels::pack(1, b, std::exchange(next, next + kernels::get_packed_size<T>(b.rows, b.columns)));
    }
  };

  /// Larger blocks pack the keys less often. If `reach` > 0, they also contain more zeros.
  Index get_block_row_count() const { return reach > 0 ? 48 : 256; }

  Range get_key_range(Range queries, Range steps) const {
    if (reach == 0) return steps;
    return {std::max(steps.begin, queries.begin - reach), std::min(steps.end, queries.end + reach)};
  }

  void for_each_block(const Head& head, const auto& body) const {
    for (Index row = head.steps.begin; row < head.steps.end; row += get_block_row_count()) {
      const Range queries{row, std::min(head.steps.end, row + get_block_row_count())};
      body(Block{queries, get_key_range(queries, head.steps)});
    }
  }

  void for_each_head(const Activation<T>& x, Context& context, const auto& body) const {
    const Index width = x.channels / 3, d = width / heads, count = x.clips.count() * heads;
    Index max_keys = 0;
    for (Index clip = 0; clip < x.clips.count(); ++clip) max_keys = std::max(max_keys, x.clips[clip].size());
    if (reach > 0) max_keys = std::min(max_keys, get_block_row_count() + 2 * reach);
    const Index task_count =
        std::min(count, choose_task_count(context.threads, x.frames() * max_keys * width));
    const Index scratch_size =
        Scratch::get_required_size(std::min(max_keys, get_block_row_count()), max_keys, d);
    const auto memory = context.arena.allocate<T>(task_count * scratch_size);
    run_parallel_tasks(context.threads, task_count, [&](Index task_index) {
      for (Index i = task_index; i < count; i += task_count) {
        body(Head{context.first_clip * heads + i, x.clips[i / heads], i % heads * d, d, width},
             Scratch{&memory[task_index * scratch_size]});
      }
    });
  }

  static T get_scale(Index d) { return 1 / std::sqrt(static_cast<T>(d)); }

  Matrix<T> compute_probabilities(const Activation<T>& x, const Head& head, Block block,
                                  Scratch& scratch) const {
    const auto p = scratch.allocate_matrix(block.queries.size(), block.keys.size());
    auto keys = scratch.pack(head.slice(x, block.keys, kK).transposed());
    keys.columns = p.row_stride;  // full SIMD vectors are faster, and both buffers are padded for them
    kernels::gemm(head.slice(x, block.queries, kQ), keys, Matrix<T>{p.data, p.rows, p.row_stride});
    for (Index row = 0; row < p.rows; ++row) {
      const Index query = block.queries.begin + row;
      const Range attended = get_key_range({query, query + 1}, head.steps);
      T *row_begin = &p(row, 0), *attended_begin = row_begin + (attended.begin - block.keys.begin);
      kernels::softmax_row(attended_begin, attended.size(), get_scale(head.d));
      std::fill(row_begin, attended_begin, T{0});
      std::fill(attended_begin + attended.size(), row_begin + p.columns, T{0});
    }
    return p;
  }

  Matrix<T> draw_mask(Matrix<T> p, Random& random, Scratch& scratch) const {
    const auto mask = scratch.allocate_matrix(p.rows, p.columns);
    for (Index row = 0; row < mask.rows; ++row) dropout.draw(&mask(row, 0), mask.columns, random);
    return mask;
  }

  static void multiply_elementwise(Matrix<T> a, Matrix<T> factors) {
    kernels::for_each_index<T>(1, a.rows, a.columns, 1, [=](Index row, auto columns) {
      columns.for_each([&](auto j) { at(&a(row, 0), j) = at(&a(row, 0), j) * at(&factors(row, 0), j); });
    });
  }
};

}  // namespace kinegraph
