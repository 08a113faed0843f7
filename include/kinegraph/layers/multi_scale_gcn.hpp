#pragma once

#include "kinegraph/graph/adjacency.hpp"
#include "kinegraph/kernels/float/aggregation.hpp"
#include "kinegraph/layers/batch_norm.hpp"
#include "kinegraph/layers/linear.hpp"

namespace kinegraph {

/// MS-GCN (SLR-Net, equation 3): ReLU(norm(A_k X W_k)) for each scale k, concatenated along the channels.
/// A_k is the normalised k-hop adjacency matrix, so one layer connects distant joints directly.
template <class T>
struct MultiScaleGcn {
  using Scalar = T;

  Linear<T> project;  ///< all W_k, concatenated
  kernels::Aggregation<T> graphs;
  BatchNorm<T> norm;

  MultiScaleGcn(const Graph& graph, Index in, Index out, Index scales)
      : project(Linear<T>::pointwise(in, out)),
        graphs(make_graphs(graph, out, scales)),
        norm(out, Relu::yes) {}

  struct Cache {
    Linear<T>::Cache project;
    BatchNorm<T>::Cache norm;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    require_joints("a graph convolution", x, graphs.joints());
    x = project.forward(std::move(x), context, inner(cache, &Cache::project));
    const auto aggregate = [&](Epilogue<T> epilogue) {
      graphs.apply(context, x, x, epilogue);
      return std::move(x);
    };
    return norm.after(aggregate, context, inner(cache, &Cache::norm));
  }

  /// Recomputes the output of the forward pass that filled `cache`.
  Activation<T> recompute_output(const Cache& cache, Context& context) const {
    return norm.recompute_output(cache.norm, context);
  }

  /// The gradient is multiplied by A_k', which equals A_k because it is symmetric.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, MultiScaleGcn& grad) const {
    dy = norm.backward(std::move(dy), context, cache.norm, grad.norm);
    graphs.apply(context, dy, dy);
    return project.backward(std::move(dy), context, cache.project, grad.project);
  }

  void visit(this auto& self, auto&& f) {
    f("project", self.project);
    f("norm", self.norm);
  }

 private:
  static std::vector<Eigen::MatrixXd> make_graphs(const Graph& graph, Index width, Index scales) {
    require_in_range("the number of scales", scales, 1, 64);
    // The matrices are dense during construction, so they count toward the limit.
    ParameterLimit::reserve_elements({scales, graph.vertices, graph.vertices / 16});
    require(width % scales == 0, "width {} is not divisible by {} scales", width, scales);
    return multi_scale_adjacency(graph, scales);
  }
};

}  // namespace kinegraph
