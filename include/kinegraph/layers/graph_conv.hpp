#pragma once

#include "kinegraph/graph/sparse.hpp"
#include "kinegraph/kernels/float/sparse_gemm.hpp"
#include "kinegraph/layers/linear.hpp"

namespace kinegraph {

/// Kipf and Welling's graph convolution on one graph of any size:  y = A x W' + b.
/// x has one row per vertex. Pass it as [1, vertices, 1, channels], since kernels parallelise over frames.
template <class T>
struct GraphConv {
  using Scalar = T;
  /// From `sparse_adjacency`. All layers and copies share it.
  std::shared_ptr<const SparseMatrix<T>> adjacency;
  Linear<T> project;
  Parameter<T> bias;

  GraphConv(std::shared_ptr<const SparseMatrix<T>> graph, Index in, Index out)
      : adjacency(std::move(graph)),
        project(in, out, Bias::no),
        bias(Parameter<T>::constant({out}, Kind::bias, 0)) {
    // Glorot initialisation, as in the paper.
    project.weight.init_bound = std::sqrt(6 / static_cast<double>(in + out));
  }

  using Cache = Linear<T>::Cache;

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr,
                        Epilogue<T> epilogue = {}) const {
    require(x.rows() == adjacency->rows(), "a graph convolution expects {} vertices, not {}",
            adjacency->rows(), x.rows());
    return aggregate(project.forward(std::move(x), context, cache), context, bias.data(), epilogue);
  }

  /// With h = x W':  db = the sum of dy's rows,  dh = A' dy, and A is symmetric.
  /// Pass `with_dx` = false for a network's first layer: its dx is unused, and is often the largest product.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, GraphConv& grad,
                         bool with_dx = true) const {
    add_bias_gradient(dy, context, grad.bias);
    dy = aggregate(dy, context, nullptr, {});
    if (with_dx) return project.backward(std::move(dy), context, cache, grad.project);
    project.add_gradients(dy, context, cache, grad.project);
    return {};
  }

  void visit(this auto& self, auto&& f) {
    f("lin", self.project);
    f("bias", self.bias);
  }

 private:
  Activation<T> aggregate(const Activation<T>& x, Context& context, const T* shift,
                          Epilogue<T> epilogue) const {
    auto y = context.make<T>(x);
    const kernels::SparseRows<T> rows{adjacency->outerIndexPtr(), adjacency->innerIndexPtr(),
                                      adjacency->valuePtr()};
    kernels::sparse_gemm(context.threads, rows, x.matrix(), y.matrix(), shift, epilogue);
    return y;
  }
};

}  // namespace kinegraph
