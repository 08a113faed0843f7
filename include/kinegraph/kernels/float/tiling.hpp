#pragma once

// Partitions a temporal convolution for Toom-Cook filtering: its taps into phases,
// its output frames into tiles, and the tiles into chunks that fit in cache.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "kinegraph/kernels/float/gemm.hpp"
#include "kinegraph/kernels/float/toom_cook.hpp"

namespace kinegraph::kernels {

/// Taps first, first + stride, ...: a short filter of stride 1 on every stride-th frame.
/// Nine taps become phases of five and four, at stride 1 or 2.
struct Phase {
  Index first, taps;
};

/// Returns the phases of a filter. The first is the longest.
inline std::vector<Phase> split_into_phases(Index taps, Index stride) {
  std::vector<Phase> phases;
  for (Index residue = 0; residue < stride; ++residue) {
    for (Index first = residue; first < taps; first += toom_cook::kMaxTaps * stride) {
      phases.push_back({first, std::min<Index>(toom_cook::kMaxTaps, ceil_div(taps - first, stride))});
    }
  }
  return phases;
}

/// A range of output frames from one clip.
struct Tile {
  Range clip;    ///< the clip's input frames; frames outside it are zero padding
  Index centre;  ///< the input frame under the middle tap, for the first output
  Range outputs;

  Index count_points(Phase phase) const { return outputs.size() + phase.taps - 1; }
};

/// All tiles of a batch, longest first. The tiles that use any one point then form a prefix.
inline Buffer<Tile> split_into_tiles(Arena& arena, const Clips& in, const Clips& out, Index stride) {
  Index count = 0;
  for (Index clip = 0; clip < out.count(); ++clip)
    count += ceil_div(out[clip].size(), toom_cook::kTileLength);
  auto tiles = arena.allocate<Tile>(count);
  Index next = 0;
  for (Index clip = 0; clip < out.count(); ++clip) {
    const auto [begin, end] = out[clip];
    for (Index frame = begin; frame < end; frame += toom_cook::kTileLength) {
      tiles[next++] = {in[clip],
                       in[clip].begin + (frame - begin) * stride,
                       {frame, std::min(end, frame + toom_cook::kTileLength)}};
    }
  }
  std::ranges::sort(tiles.span(), {},
                    [](const Tile& tile) { return std::pair(-tile.outputs.size(), tile.outputs.begin); });
  return tiles;
}

/// Tiles that are transformed and multiplied together.
struct Chunk {
  std::span<const Tile> tiles;
  Index joints;

  Index size() const { return std::ssize(tiles); }

  /// Returns the number of rows, one per tile and joint, in the product at `point`.
  Index count_rows(Index point, Phase phase) const {
    const auto uses_point = [&](const Tile& tile) { return tile.count_points(phase) > point; };
    return (std::ranges::partition_point(tiles, uses_point) - tiles.begin()) * joints;
  }
};

/// Enough tiles to amortise reading the weights, and few enough that one point's rows stay in cache.
inline Index choose_chunk_size(Index tiles, Index bytes_per_tile, int threads) {
  const Index max_tiles = std::max<Index>(1, kCacheBytes / bytes_per_tile) * ceil_div(threads, 2);
  return ceil_div(tiles, ceil_div(tiles, max_tiles));
}

/// Calls `body(tile, columns)` until every column of every tile is covered, where a tile is `width` wide.
inline void for_each_tile_slice(int threads, Index tiles, Index width, const auto& body) {
  constexpr Index kColumnBlock = 16;
  const Index block_count = ceil_div(width, kColumnBlock);
  parallel_ranges(threads, tiles * block_count, 2 * toom_cook::kPointCount * kColumnBlock, [&](Range range) {
    for (Index tile = range.begin / block_count; tile * block_count < range.end; ++tile) {
      body(tile, Range{std::max<Index>(0, range.begin - tile * block_count) * kColumnBlock,
                       std::min(width, (range.end - tile * block_count) * kColumnBlock)});
    }
  });
}

/// Partitions several products among threads by rows, with equal cost per thread.
/// Product i has `get_row_count(i)` rows that cost `get_cost(i)` in all; `body(i, rows)` computes `rows`.
inline void partition_products(int threads, Index count, const auto& get_row_count, const auto& get_cost,
                               const auto& body) {
  Index total = 0;
  for (Index i = 0; i < count; ++i) total += get_cost(i);
  const Index parts = choose_task_count(threads, total);
  run_parallel_tasks(threads, parts, [&](Index part) {
    const Range task_range = partition_range(total, part, parts);
    for (Index i = 0, start = 0; i < count; start += get_cost(i++)) {
      const Index rows = get_row_count(i), cost = get_cost(i);
      if (rows == 0) continue;
      const auto cost_to_row = [&](Index cumulative_cost) {
        return std::min(rows, round_up(std::clamp<Index>(cumulative_cost - start, 0, cost) * rows / cost, 4));
      };
      const Range range{cost_to_row(task_range.begin), cost_to_row(task_range.end)};
      if (range.size() > 0) body(i, range);
    }
  });
}

}  // namespace kinegraph::kernels
