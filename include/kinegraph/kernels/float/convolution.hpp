#pragma once

// Convolution along time by Toom-Cook filtering (see toom_cook.hpp). Every step is linear, so the backward
// pass is the same steps in reverse order, each transposed:
//
//   forward    G = power w     D = basis x        M[p] = D[p] G[p]                   y = power' M
//   backward   dM = power dy   dG[p] = dM[p]' D[p]   dD[p] = dM[p] G[p]'   dx = basis' dD   dw = power' dG

#include "kinegraph/kernels/float/combine_rows.hpp"
#include "kinegraph/kernels/float/tiling.hpp"
#include "kinegraph/kernels/weights.hpp"

namespace kinegraph::kernels {

/// Weights are [outputs, inputs, taps]. The number of taps is odd, and clips are padded with zeros.
template <class T>
class Convolution {
 public:
  Convolution(Index inputs, Index outputs, Index taps, Index stride)
      : inputs_(inputs),
        outputs_(outputs),
        taps_(taps),
        stride_(stride),
        phases_(split_into_phases(taps, stride)) {}

  /// The number of matrices in G: one per point and phase.
  Index get_plane_count() const { return kPointCount * std::ssize(phases_); }

  /// Fills `prepared` with G, packed.
  void prepare(int threads, const T* weights, T* prepared) const {
    transform_weights(threads, Matrix<const T>{weights, inputs_, outputs_, taps_, inputs_ * taps_}, prepared);
  }

  void forward(Context& context, const KernelWeights<T>& g, const Activation<T>& x, const Activation<T>& y,
               Epilogue<T> epilogue = {}) const {
    // A frame is transformed as one long row, so the epilogue is repeated for each joint.
    const Index width = y.joints * y.channels;
    const auto repeated = context.arena.allocate<T>(epilogue.scale ? 2 * width : 0);
    if (epilogue.scale) {
      for (Index i = 0; i < width; i += y.channels) {
        std::copy_n(epilogue.scale, y.channels, &repeated[i]);
        std::copy_n(epilogue.shift, y.channels, &repeated[width + i]);
      }
      epilogue = {&repeated[0], &repeated[width], epilogue.relu};
    }
    for_each_chunk(context, x, y, [&](const Chunk& chunk, const Planes& d, const Planes& m) {
      transform_inputs(context, chunk, x, d);
      for_each_product(context, chunk, [&](Index point, Index phase, Range rows) {
        g.multiply(d.slice_plane(point, phase, rows), point * d.phases + phase, m.slice_plane(point, 0, rows),
                   {.add = phase > 0});
      });
      for_each_tile_slice(context.threads, chunk.size(), m.width(), [&](Index t, Range columns) {
        const Tile& tile = chunk.tiles[t];
        const auto to_points = get_power_matrix(tile.count_points(phases_[0]), tile.outputs.size());
        combine_column_range(to_points.transposed(), m.slice_tile(t, 0, to_points.rows),
                             as_frame_matrix(y).slice_rows(tile.outputs), columns, false, epilogue);
      });
    });
  }

  /// Adds to `dx` and to `weight_gradient`.
  void backward(Context& context, const T* weights, const Activation<T>& x, const Activation<T>& dy,
                const Activation<T>& dx, T* weight_gradient) const {
    const Index plane_size = get_packed_size<T>(outputs_, inputs_);
    const auto transposed = context.arena.allocate<T>(get_plane_count() * plane_size);
    transform_weights(context.threads, Matrix<const T>{weights, outputs_, inputs_, inputs_ * taps_, taps_},
                      transposed.data());
    const Planes dg(context.arena, std::ssize(phases_), 1, outputs_, inputs_);
    context.fill_with_zeros(dg.values.span());

    for_each_chunk(context, x, dy, [&](const Chunk& chunk, const Planes& d, const Planes& dm) {
      transform_inputs(context, chunk, x, d);
      for_each_tile_slice(context.threads, chunk.size(), dm.width(), [&](Index t, Range columns) {
        const Tile& tile = chunk.tiles[t];
        const auto to_points = get_power_matrix(tile.count_points(phases_[0]), tile.outputs.size());
        combine_column_range(to_points, as_frame_matrix(dy).slice_rows(tile.outputs),
                             dm.slice_tile(t, 0, to_points.rows), columns);
      });
      add_weight_products(context, chunk, dm, d, dg);
      const Planes& dd = d;  // D is no longer needed, so dD reuses its buffer
      for_each_product(context, chunk, [&](Index point, Index phase, Range rows) {
        gemm(dm.slice_plane(point, 0, rows),
             Panels<T>{&transposed[(point * d.phases + phase) * plane_size], outputs_, inputs_},
             dd.slice_plane(point, phase, rows));
      });
      add_input_gradient(context, chunk, dd, dx);
    });
    add_weight_gradient(context, dg, weight_gradient);
  }

 private:
  static constexpr int kPointCount = toom_cook::kPointCount;

  /// Transformed values: [points, phases, tiles, joints, channels].
  struct Planes {
    Index phases, joints, channels;
    Index stride;  // between planes: an odd number of cache lines, so that they do not evict each other
    Buffer<T> values;

    Planes(Arena& arena, Index phase_count, Index tiles, Index joint_count, Index channel_count)
        : phases(phase_count),
          joints(joint_count),
          channels(channel_count),
          stride((ceil_div(tiles * joints * channels * sizeof(T), 64) | 1) * 64 / sizeof(T)),
          values(arena.allocate<T>(kPointCount * phases * stride)) {}

    Index width() const { return joints * channels; }
    /// Rows of [tiles * joints, channels]
    Matrix<T> slice_plane(Index point, Index phase, Range rows) const {
      return {&values[(point * phases + phase) * stride + rows.begin * channels], rows.size(), channels};
    }
    /// [points, joints * channels]
    Matrix<T> slice_tile(Index tile, Index phase, Index points) const {
      return {&values[phase * stride + tile * width()], points, width(), phases * stride};
    }
  };

  static Index count_full_tile_points(Phase phase) { return toom_cook::kTileLength + phase.taps - 1; }

  static Matrix<const T> get_power_matrix(Index points, Index count) {
    return {&toom_cook::kTables<T>.power[count][0][0], points, count, kPointCount};
  }
  static Matrix<T> as_frame_matrix(const Activation<T>& x) {
    return {x.data(), x.frames(), x.joints * x.channels};
  }

  static void combine_column_range(ConstMatrix<T> weights, ConstMatrix<T> in, Matrix<T> out, Range columns,
                                   bool add = false, Epilogue<T> epilogue = {}) {
    combine_rows<kPointCount>(weights, in.slice_columns(columns), out.slice_columns(columns), add,
                              epilogue.offset_by(columns.begin));
  }

  /// `first_tap` is tap 0 as a [depth, columns] matrix; tap k is at an offset of k values.
  void transform_weights(int threads, Matrix<const T> first_tap, T* prepared) const {
    constexpr Index kRows = 16, kWidth = kPanelWidth<T>;
    const Panels<T> layout{prepared, first_tap.rows, first_tap.columns};
    const Index blocks = ceil_div(layout.depth, kRows), phases = std::ssize(phases_);
    parallel_for(threads, layout.count() * blocks, 8 * kRows * kWidth * taps_, [&](Index task) {
      const Index panel = task / blocks, row = task % blocks * kRows;
      const auto block = first_tap.slice_columns(layout.get_columns({panel, panel + 1}))
                             .slice_rows({row, std::min(layout.depth, row + kRows)});
      for (Index phase = 0; phase < phases; ++phase) {
        alignas(64) T packed[toom_cook::kMaxTaps * kRows * kWidth];
        const Matrix<T> taps{packed, phases_[phase].taps, block.rows * kWidth};
        for (Index j = 0; j < taps.rows; ++j) {
          auto tap = block;
          tap.data += phases_[phase].first + j * stride_;
          pack_panel(tap, &taps(j, 0));
        }
        const Matrix<T> g{prepared + phase * layout.size() + panel * layout.panel_size() + row * kWidth,
                          count_full_tile_points(phases_[phase]), taps.columns, phases * layout.size()};
        combine_rows<kPointCount>(get_power_matrix(g.rows, taps.rows), taps, g);
      }
    });
  }

  void for_each_chunk(Context& context, const Activation<T>& x, const Activation<T>& y,
                      const auto& body) const {
    const auto storage = split_into_tiles(context.arena, x.clips, y.clips, stride_);
    const Index count = std::ssize(storage.span());
    const Index step =
        choose_chunk_size(count, x.joints * std::max(inputs_, outputs_) * sizeof(T), context.threads);
    const Planes in(context.arena, std::ssize(phases_), step, x.joints, inputs_);
    const Planes out(context.arena, 1, step, x.joints, outputs_);
    for (Index first = 0; first < count; first += step) {
      body(Chunk{storage.span().subspan(first, std::min(step, count - first)), x.joints}, in, out);
    }
  }

  /// The frames that a tile reads in one phase, and the columns of `basis` that multiply them.
  /// Both exclude the padding.
  std::pair<Matrix<T>, Matrix<const T>> get_input_window(const Activation<T>& x, const Tile& tile,
                                                         Phase phase) const {
    const Index points = tile.count_points(phase), first = tile.centre - taps_ / 2 + phase.first;
    const auto count_points_before = [&](Index frame) {
      return std::clamp<Index>(ceil_div(frame - first, stride_), 0, points);
    };
    const Range unpadded{count_points_before(tile.clip.begin), count_points_before(tile.clip.end)};
    const Index width = x.joints * x.channels;
    const Matrix<const T> basis{&toom_cook::kTables<T>.basis[points][0][0], points, points, kPointCount};
    T* start = unpadded.size() > 0 ? x.frame(first + unpadded.begin * stride_) : x.data();
    return {{start, unpadded.size(), width, width * stride_}, basis.slice_columns(unpadded)};
  }

  void transform_inputs(Context& context, const Chunk& chunk, const Activation<T>& x, const Planes& d) const {
    for_each_tile_slice(context.threads, chunk.size(), d.width(), [&](Index t, Range columns) {
      for (Index phase = 0; phase < d.phases; ++phase) {
        const auto [frames, basis] = get_input_window(x, chunk.tiles[t], phases_[phase]);
        combine_column_range(basis, frames, d.slice_tile(t, phase, basis.rows), columns);
      }
    });
  }

  /// Adjacent tiles overlap in their input frames, so threads partition the columns, not the tiles.
  void add_input_gradient(Context& context, const Chunk& chunk, const Planes& dd,
                          const Activation<T>& dx) const {
    constexpr Index kColumnBlock = 16;
    parallel_ranges(context.threads, ceil_div(dd.width(), kColumnBlock),
                    chunk.size() * get_plane_count() * kColumnBlock, [&](Range blocks) {
                      const Range columns{blocks.begin * kColumnBlock,
                                          std::min(dd.width(), blocks.end * kColumnBlock)};
                      for (Index t = 0; t < chunk.size(); ++t) {
                        for (Index phase = 0; phase < dd.phases; ++phase) {
                          const auto [frames, basis] = get_input_window(dx, chunk.tiles[t], phases_[phase]);
                          combine_column_range(basis.transposed(), dd.slice_tile(t, phase, basis.rows),
                                               frames, columns, true);
                        }
                      }
                    });
  }

  Index estimate_point_cost(const Chunk& chunk, Index point, Phase phase) const {
    const Index rows = chunk.count_rows(point, phase);
    return rows == 0 ? 0 : estimate_gemm_cost(rows, inputs_, outputs_);
  }

  /// Calls `body(point, phase, rows)`. One thread processes all phases of a row, in order.
  void for_each_product(Context& context, const Chunk& chunk, const auto& body) const {
    const auto get_cost = [&](Index point) {
      Index cost = 0;
      for (const Phase phase : phases_) cost += estimate_point_cost(chunk, point, phase);
      return cost;
    };
    const auto get_row_count = [&](Index point) { return chunk.count_rows(point, phases_[0]); };
    partition_products(context.threads, kPointCount, get_row_count, get_cost, [&](Index point, Range rows) {
      for (Index phase = 0; phase < std::ssize(phases_); ++phase) {
        const Range used{rows.begin, std::min(rows.end, chunk.count_rows(point, phases_[phase]))};
        if (used.size() > 0) body(point, phase, used);
      }
    });
  }

  void add_weight_products(Context& context, const Chunk& chunk, const Planes& dm, const Planes& d,
                           const Planes& dg) const {
    const auto get_cost = [&](Index plane) {
      return estimate_point_cost(chunk, plane / d.phases, phases_[plane % d.phases]);
    };
    const auto get_row_count = [&](Index plane) { return get_cost(plane) > 0 ? outputs_ : 0; };
    partition_products(
        context.threads, get_plane_count(), get_row_count, get_cost, [&](Index plane, Range outputs) {
          const Index point = plane / d.phases, phase = plane % d.phases;
          const Range rows{0, chunk.count_rows(point, phases_[phase])};
          accumulate_gemm_tn(dm.slice_plane(point, 0, rows).slice_columns(outputs),
                             d.slice_plane(point, phase, rows), dg.slice_plane(point, phase, outputs));
        });
  }

  void add_weight_gradient(Context& context, const Planes& dg, T* weight_gradient) const {
    constexpr Index kColumnBlock = 256;
    parallel_for(context.threads, ceil_div(dg.width(), kColumnBlock), 8 * kColumnBlock * taps_,
                 [&](Index block_index) {
                   const Range pairs{
                       block_index * kColumnBlock,
                       std::min(dg.width(), (block_index + 1) * kColumnBlock)};  // of an output and an input
                   for (Index phase = 0; phase < dg.phases; ++phase) {
                     alignas(64) T buffer[toom_cook::kMaxTaps * kColumnBlock];
                     const Matrix<T> taps{buffer, phases_[phase].taps, pairs.size()};
                     const Index points = count_full_tile_points(phases_[phase]);
                     combine_rows<kPointCount>(get_power_matrix(points, taps.rows).transposed(),
                                               dg.slice_tile(0, phase, points).slice_columns(pairs), taps);
                     for (Index j = 0; j < taps.rows; ++j) {
                       T* tap = weight_gradient + pairs.begin * taps_ + phases_[phase].first + j * stride_;
                       for (Index i = 0; i < taps.columns; ++i) tap[i * taps_] += taps(j, i);
                     }
                   }
                 });
  }

  Index inputs_, outputs_, taps_, stride_;
  std::vector<Phase> phases_;
};

}  // namespace kinegraph::kernels
