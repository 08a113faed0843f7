#pragma once

// Products with graphs that are dense and differ from clip to clip, as learned ones do.
// Such graphs are an activation [clips, subsets, joints, joints], whose entry (k, j, i) is the weight from
// joint j to joint i. Subset k applies to the k-th group of channels, or with all of a narrower activation.

#include "kinegraph/kernels/float/gemm.hpp"

namespace kinegraph::kernels {

/// The direction in which values propagate along the edges.
enum class EdgeDirection { forward, backward };

namespace detail {

/// [joints, width]
template <class T>
Matrix<T> slice_channel_group(const Activation<T>& x, Index frame, Index k, Index width) {
  return {x.frame(frame) + k * width % x.channels, x.joints, width, x.channels};
}

template <class T>
Matrix<T> get_subset_graph(const Activation<T>& graphs, Index clip, Index k) {
  return {graphs.frame(graphs.clips[clip].begin + k), graphs.joints, graphs.joints};
}

}  // namespace detail

/// y[t, i, group k] += sum_j graphs[k, j, i] x[t, j, group k], for groups that are `width` wide.
template <class T>
Activation<T> aggregate_joints(Context& context, const Activation<T>& graphs, EdgeDirection direction,
                               const Activation<T>& x, Index width, Index output_channels) {
  auto y = context.zeros<T>(x.with_channels(output_channels));
  const Index subsets = graphs.clips[0].size();
  parallel_ranges(context.threads, x.frames(), subsets * estimate_gemm_cost(x.joints, x.joints, width),
                  [&](Range frames) {
                    for (Index t = frames.begin, clip = 0; t < frames.end; ++t) {
                      while (x.clips[clip].end <= t) ++clip;
                      for (Index k = 0; k < subsets; ++k) {
                        const auto graph = detail::get_subset_graph(graphs, clip, k);
                        accumulate_gemm_tn(direction == EdgeDirection::forward ? graph : graph.transposed(),
                                           detail::slice_channel_group(x, t, k, width),
                                           detail::slice_channel_group(y, t, k, width));
                      }
                    }
                  });
  return y;
}

/// graphs[k, j, i] = the sum over a clip's frames of from[t, j, group k] . to[t, i, group k].
template <class T>
Activation<T> compute_joint_products(Context& context, const Activation<T>& from, const Activation<T>& to,
                                     Index subsets) {
  const Index joints = from.joints, clips = from.clips.count(), width = from.channels / subsets;
  auto graphs = context.zeros<T>({Clips::equal(context.arena, clips, subsets), joints, joints});
  parallel_for(context.threads, clips * subsets,
               from.frames() / clips * estimate_gemm_cost(joints, width, joints), [&](Index i) {
                 const Index clip = i / subsets, k = i % subsets;
                 for (Index t = from.clips[clip].begin; t < from.clips[clip].end; ++t) {
                   accumulate_gemm_tn(detail::slice_channel_group(from, t, k, width).transposed(),
                                      detail::slice_channel_group(to, t, k, width).transposed(),
                                      detail::get_subset_graph(graphs, clip, k));
                 }
               });
  return graphs;
}

}  // namespace kinegraph::kernels
