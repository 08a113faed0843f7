#pragma once

#include <optional>
#include <vector>

#include "kinegraph/graph/adjacency.hpp"
#include "kinegraph/layers/joint_similarity.hpp"
#include "kinegraph/layers/unfolded_conv.hpp"

namespace kinegraph {

/// Which part of its adjacency matrices a `PartitionGcn` learns.
enum class Edges {
  weighted,  ///< ST-GCN: a weight for each bone
  free,      ///< ST-GCN++: every entry, initialised from the skeleton
  adaptive,  ///< 2s-AGCN: every entry, plus a data-dependent graph per clip
};

/// The baselines' graph convolution: ReLU(norm(sum_k A_k X W_k)), over the subsets of
/// `make_spatial_partitions`. The successors of ST-GCN add x before the ReLU.
template <class T>
struct PartitionGcn {
  using Scalar = T;
  static constexpr Index kSubsetCount = 3;

  Edges edges;
  Linear<T> project;  ///< all W_k, concatenated
  Parameter<T> a;     ///< [subsets, from joint, to joint]; for weighted edges, it scales the adjacency
  std::optional<JointSimilarity<T>> similarity;
  BatchNorm<T> norm;
  std::optional<Projection<T>> residual_projection;

  PartitionGcn(const Graph& graph, Index in, Index out, Edges edge_mode)
      : edges(edge_mode),
        project(Linear<T>::pointwise(in, kSubsetCount * out, Bias::yes)),
        a(Parameter<T>::constant({kSubsetCount, graph.vertices, graph.vertices}, Kind::bias, 1)),
        norm(out, has_residual() ? Relu::no : Relu::yes),
        factor_(a.size(), 1) {
    T* destination = edges == Edges::weighted ? factor_.data() : a.data();
    // Eigen is column-major, so the entries of each "from" joint are contiguous.
    for (const auto& subset : make_spatial_partitions(graph)) {
      for (const double weight : std::span(subset.data(), subset.size()))
        *destination++ = static_cast<T>(weight);
    }
    if (edges == Edges::adaptive) similarity.emplace(in, std::max<Index>(out / 4, 1), kSubsetCount);
    if (has_residual() && in != out) residual_projection.emplace(in, out, 1, Relu::no);
  }

  struct Cache {
    Linear<T>::Cache project;
    JointSimilarity<T>::Cache similarity;
    BatchNorm<T>::Cache norm;
    Projection<T>::Cache residual_projection;
    Activation<T> z, graphs, y;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    require_joints("a graph convolution", x, static_cast<Index>(a.value.shape()[1]));
    const auto graphs = similarity
                            ? similarity->forward(x, context, inner(cache, &Cache::similarity))
                            : context.zeros<T>({Clips::equal(context.arena, x.clips.count(), kSubsetCount),
                                                x.joints, x.joints});
    for (T* graph = graphs.data(); graph != graphs.data() + graphs.size(); graph += a.size()) {
      kernels::for_each_element<T>(a.size(), [&](auto i) { at(graph, i) += a[i] * at(factor_.data(), i); });
    }
    const auto z = project.forward(x, context, inner(cache, &Cache::project));
    auto y = kernels::aggregate_joints(context, graphs, kernels::EdgeDirection::forward, z,
                                       get_output_channel_count(), get_output_channel_count());
    y = norm.forward(std::move(y), context, inner(cache, &Cache::norm));
    if (residual_projection)
      x = residual_projection->forward(std::move(x), context, inner(cache, &Cache::residual_projection));
    if (has_residual()) y = add_relu(std::move(y), x, context);
    if (cache) std::tie(cache->z, cache->graphs, cache->y) = std::tie(z, graphs, y);
    return y;
  }

  /// With z_k = X W_k and d the gradient of sum_k A_k z_k:
  ///   dz_k[j] = sum_i A_k[j, i] d[i],  dA_k[j, i] = the sum over frames of z_k[j] . d[i].
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, PartitionGcn& grad) const {
    if (has_residual()) dy = relu_backward(std::move(dy), cache.y, context);
    const auto d = norm.backward(dy, context, cache.norm, grad.norm);
    const auto d_graphs = kernels::compute_joint_products(context, cache.z, d, kSubsetCount);
    for (const T* graph = d_graphs.data(); graph != d_graphs.data() + d_graphs.size(); graph += a.size()) {
      kernels::for_each_element<T>(a.size(),
                                   [&](auto i) { grad.a[i] += at(graph, i) * at(factor_.data(), i); });
    }
    auto dx = kernels::aggregate_joints(context, cache.graphs, kernels::EdgeDirection::backward, d,
                                        get_output_channel_count(), project.outputs);
    dx = project.backward(std::move(dx), context, cache.project, grad.project);
    if (similarity)
      dx = add(std::move(dx), similarity->backward(d_graphs, context, cache.similarity, *grad.similarity),
               context);
    if (residual_projection)
      dy = residual_projection->backward(std::move(dy), context, cache.residual_projection,
                                         *grad.residual_projection);
    return has_residual() ? add(std::move(dx), dy, context) : dx;
  }

  void visit(this auto& self, auto&& f) {
    f("A", self.a);
    f("conv", self.project);
    f("", self.similarity);
    f("bn", self.norm);
    f("down", self.residual_projection);
  }

 private:
  bool has_residual() const { return edges != Edges::weighted; }
  Index get_output_channel_count() const { return project.outputs / kSubsetCount; }

  std::vector<T> factor_;  // A = a * factor_: the skeleton's adjacency for weighted edges, else ones
};

}  // namespace kinegraph
