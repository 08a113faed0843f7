#pragma once

#include "kinegraph/kernels/float/dense_graphs.hpp"
#include "kinegraph/kernels/float/softmax.hpp"
#include "kinegraph/layers/linear.hpp"

namespace kinegraph {

/// 2s-AGCN's data-dependent graph C_k, one per clip: joint i gives most weight to joints with similar motion.
/// C_k[j, i] = softmax over j of S[j, i], the clip's mean of theta_k(x_j) phi_k(x_i).
/// [clips, frames, joints, channels] to [clips, subsets, joints, joints].
template <class T>
struct JointSimilarity {
  using Scalar = T;

  Index subsets, width;
  Linear<T> theta, phi;

  JointSimilarity(Index in, Index embedding_width, Index subset_count)
      : subsets(subset_count),
        width(embedding_width),
        theta(Linear<T>::pointwise(in, subsets * width, Bias::yes)),
        phi(Linear<T>::pointwise(in, subsets * width, Bias::yes)) {}

  struct Cache {
    Linear<T>::Cache theta, phi;
    Activation<T> from, to;
    Activation<T> p;  ///< C transposed, so that each softmax is a row
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    const auto from = theta.forward(x, context, inner(cache, &Cache::theta));
    const auto to = phi.forward(x, context, inner(cache, &Cache::phi));
    const auto p = kernels::compute_joint_products(context, to, from, subsets);
    for (Index row = 0; row < p.rows(); ++row)
      kernels::softmax_row(&p(row, 0), p.channels, get_scale(row, x));
    if (cache) std::tie(cache->from, cache->to, cache->p) = std::tie(from, to, p);
    return transpose_graphs(p, context);
  }

  /// dS = P (dP - the row's sum of P dP), times the mean's scale factor. S is a product of two embeddings, so
  /// the gradient of each is the other multiplied by dS.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache,
                         JointSimilarity& grad) const {
    const auto ds = transpose_graphs(dy, context);
    const Index rows_per_clip = subsets * ds.joints;
    parallel_for(context.threads, ds.clips.count(), rows_per_clip * ds.channels, [&](Index clip) {
      const Range rows{clip * rows_per_clip, (clip + 1) * rows_per_clip};
      kernels::softmax_backward(cache.p.matrix().slice_rows(rows), ds.matrix().slice_rows(rows),
                                get_scale(rows.begin, cache.to));
    });
    auto d_from = kernels::aggregate_joints(context, ds, kernels::EdgeDirection::forward, cache.to, width,
                                            subsets * width);
    auto d_to = kernels::aggregate_joints(context, ds, kernels::EdgeDirection::backward, cache.from, width,
                                          subsets * width);
    auto dx = theta.backward(std::move(d_from), context, cache.theta, grad.theta);
    return add(std::move(dx), phi.backward(std::move(d_to), context, cache.phi, grad.phi), context);
  }

  void visit(this auto& self, auto&& f) {
    f("theta", self.theta);
    f("phi", self.phi);
  }

 private:
  /// Returns the factor that converts the sums in `row` of S to means.
  T get_scale(Index row, const Shape& x) const {
    return 1 / static_cast<T>(width * x.clips[row / (subsets * x.joints)].size());
  }

  static Activation<T> transpose_graphs(const Activation<T>& graphs, Context& context) {
    auto result = context.make<T>(graphs);
    const Index joints = graphs.joints;
    parallel_for(context.threads, graphs.rows(), 8 * joints, [&](Index row) {
      for (Index j = 0; j < joints; ++j) result(row, j) = graphs(row - row % joints + j, row % joints);
    });
    return result;
  }
};

}  // namespace kinegraph
