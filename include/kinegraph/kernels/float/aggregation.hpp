#pragma once

#include <cstdint>
#include <vector>

#include "kinegraph/core/context.hpp"
#include "kinegraph/kernels/epilogue.hpp"

namespace kinegraph::kernels {

/// Several graphs on the same joints, of which graph k mixes the k-th group of channels:
///   y[t, i, group k] = sum_j A[k](i, j) x[t, j, group k].
/// Only the non-zero entries are stored. For k-hop graphs that is about one in ten.
template <class T>
class Aggregation {
 public:
  /// Each graph is a square matrix with `rows()` and `operator()(i, j)`.
  explicit Aggregation(const auto& graphs) : groups_(std::ssize(graphs)), joints_(graphs.front().rows()) {
    for (const auto& graph : graphs) {
      for (Index i = 0; i < joints_; ++i) {
        for (Index j = 0; j < joints_; ++j) {
          if (graph(i, j) != 0) edges_.push_back({static_cast<std::int32_t>(j), static_cast<T>(graph(i, j))});
        }
        starts_.push_back(std::ssize(edges_));
      }
    }
  }

  Index joints() const { return joints_; }

  /// `y` may be `x`.
  void apply(Context& context, const Activation<T>& x, const Activation<T>& y,
             Epilogue<T> epilogue = {}) const {
    const Index width = x.channels / groups_, blocks = ceil_div(x.frames(), kFrames);
    const Index parts =
        std::min(blocks, choose_task_count(context.threads, x.frames() * width * std::ssize(edges_)));
    const Index scratch_size = round_up(joints_ * kFrames * width, 64);
    const auto scratch = context.arena.allocate<T>(parts * scratch_size);
    run_parallel_tasks(context.threads, parts, [&](Index part) {
      const Range frames = partition_range(x.frames(), part, parts);
      dispatch_isa([&]<class R>(R) {
        for (Index frame = frames.begin; frame < frames.end; frame += kFrames) {
          const Block block{x.frame(frame), y.frame(frame), std::min(kFrames, frames.end - frame), x.channels,
                            epilogue};
          for (Index k = 0; k < groups_; ++k) {
            for_each_vector<R::template lanes<T>>(k * width, (k + 1) * width, [&](auto c) {
              apply_graph(&starts_[k * joints_], block, c, &scratch[part * scratch_size]);
            });
          }
        }
      });
    });
  }

 private:
  /// An edge is loaded once for this many frames.
  static constexpr Index kFrames = 4;

  struct Edge {
    std::int32_t source;
    T weight;
  };
  struct Block {
    const T* x;
    T* y;
    Index frames, channels;
    Epilogue<T> epilogue;
  };

  /// One vector of channels. It is first gathered into `scratch`, [joints, kFrames, N], which stays in cache.
  template <int N>
  KINEGRAPH_INLINE void apply_graph(const Index* starts, Block block, Lanes<N> c, T* scratch) const {
    const Index joints = joints_, frame_size = joints * block.channels;
    const Edge* edges = edges_.data();
    for (Index t = 0; t < kFrames; ++t) {
      const T* frame = block.x + std::min(t, block.frames - 1) * frame_size;
      for (Index j = 0; j < joints; ++j) {
        at(scratch, Lanes<N>{(j * kFrames + t) * N}) = at(frame + j * block.channels, c);
      }
    }
    for (Index i = 0; i < joints; ++i) {
      SimdVector<T, N> sums[kFrames] = {0, 0, 0, 0};
      for (Index e = starts[i]; e < starts[i + 1]; ++e) {
        const SimdVector<T, N> weight = edges[e].weight;
        const T* source = scratch + edges[e].source * kFrames * N;
#pragma GCC unroll 4
        for (Index t = 0; t < kFrames; ++t) sums[t].add_product(weight, at(source, Lanes<N>{t * N}));
      }
#pragma GCC unroll 4
      for (Index t = 0; t < kFrames; ++t) {
        if (t < block.frames)
          at(block.y + t * frame_size + i * block.channels, c) = block.epilogue(sums[t], c);
      }
    }
  }

  Index groups_, joints_;
  std::vector<Edge> edges_;
  std::vector<Index> starts_{0};  // of the edges into joint i of graph k, at [k * joints + i]
};

}  // namespace kinegraph::kernels
