#pragma once

// Linear layers and temporal convolutions in int8. One VNNI instruction does four times as many
// multiply-adds as a float FMA.

#include "kinegraph/kernels/float/gemm.hpp"
#include "kinegraph/kernels/integer/quantise.hpp"

namespace kinegraph::kernels {

namespace detail {

/// c = a x the given panels of b, on the calling thread.
inline void gemm_int8(const QuantisedRow* a, const Int8Weights& b, Range panels, Matrix<float> c,
                      GemmOutputOptions<float> options) {
  const Panels<Word> layout{nullptr, b.depth(), c.columns};
  const Index panel_bytes = layout.panel_size() * Index{sizeof(Word)};
  const Index block_rows = panels.size() * panel_bytes <= kCacheBytes ? 32 : 256;
  for (Index first = 0; first < c.rows; first += block_rows) {
    const auto rows = c.slice_rows({first, std::min(c.rows, first + block_rows)});
    for (Index p = panels.begin; p < panels.end; ++p) {
      const Range columns = layout.get_columns({p, p + 1});
      multiply_integer_panel<IntegerKernel::int8>(
          a + first, b.get_panel(p), rows.slice_columns(columns), options.offset_by(columns.begin),
          {b.get_panel(p + 1 < panels.end ? p + 1 : panels.begin).words, panel_bytes});
    }
  }
}

inline void gemm_int8(Context& context, const QuantisedRow* a, const Int8Weights& b, Matrix<float> c,
                      GemmOutputOptions<float> options) {
  for_each_gemm_block(
      context.threads, c.rows, Panels<Word>{nullptr, b.depth(), c.columns},
      [&](Range rows, Range panels) { gemm_int8(a + rows.begin, b, panels, c.slice_rows(rows), options); });
}

}  // namespace detail

/// y = x b, where each row of x has its own scale.
inline void linear_int8(Context& context, Matrix<const float> x, const Int8Weights& b, Matrix<float> y,
                        GemmOutputOptions<float> options) {
  const auto words = context.arena.allocate<Word>(x.rows * b.depth());
  const auto rows = context.arena.allocate<QuantisedRow>(x.rows);
  for_each_index<float>(
      context.threads, x.rows, x.columns, 2 * x.columns, [&]<int N>(Index row, Channels<float, N>) {
        rows[row] = quantise_to_uint8<N>(x.slice_rows({row, row + 1}), 0, &words[row * b.depth()]);
      });
  detail::gemm_int8(context, rows.data(), b, y, options);
}

/// A convolution along time. Each joint's track through a clip has its own scale and is stored frame after
/// frame, so the window of any output is a contiguous range of words.
inline void convolve_int8(Context& context, const Activation<float>& x, const Int8Weights& b, Index stride,
                          const Activation<float>& y, Epilogue<float> epilogue) {
  const Index words_per_row = x.channels / 4, padding = b.depth() / words_per_row / 2,
              clips = x.clips.count();
  const auto words =
      context.arena.allocate<Word>((x.frames() + 2 * padding * clips) * x.joints * words_per_row);
  const auto rows = context.arena.allocate<QuantisedRow>(y.rows());
  const Index tracks = clips * x.joints;
  for_each_index<float>(
      context.threads, tracks, x.channels, 2 * x.size() / std::max<Index>(tracks, 1),
      [&]<int N>(Index track, Channels<float, N>) {
        const Index clip = track / x.joints, joint = track % x.joints;
        const Range in = x.clips[clip], out = y.clips[clip];
        const Index start = (in.begin + 2 * padding * clip) * x.joints + joint * (in.size() + 2 * padding);
        const Matrix<const float> values{&x(in.begin * x.joints + joint, 0), in.size(), x.channels,
                                         x.joints * x.channels};
        const QuantisedRow row = quantise_to_uint8<N>(values, padding, &words[start * words_per_row]);
#ifndef __clang__
#pragma GCC novector  // else this becomes AVX-512 scatter instructions, which are slower than scalar stores
#endif
        for (Index t = 0; t < out.size(); ++t) {
          rows[(out.begin + t) * x.joints + joint] = {row.words + t * stride * words_per_row, row.scale,
                                                      row.offset};
        }
      });
  detail::gemm_int8(context, rows.data(), b, y.matrix(), {.epilogue = epilogue});
}

}  // namespace kinegraph::kernels
