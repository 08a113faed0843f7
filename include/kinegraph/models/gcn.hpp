#pragma once

#include "kinegraph/layers/dropout.hpp"
#include "kinegraph/layers/graph_conv.hpp"

namespace kinegraph {

/// The two-layer GCN of Kipf and Welling (2017), which labels each vertex of one graph:
///   logits = A ReLU(A x W1) W2,  with dropout before each layer.
template <class T>
struct Gcn {
  using Scalar = T;
  Dropout<T> dropout;
  GraphConv<T> conv1, conv2;
  bool with_dx = false;  ///< whether backward returns the input gradient; training does not need it

  Gcn(const Graph& graph, Index features, Index hidden, Index classes, double dropout_rate = 0.5)
      : dropout(dropout_rate),
        conv1(std::make_shared<const SparseMatrix<T>>(sparse_adjacency<T>(graph)), features, hidden),
        conv2(conv1.adjacency, hidden, classes) {
    conv2.project.weight.kind = Kind::bias;  // the paper applies weight decay to the first layer only
  }

  struct Cache {
    Dropout<T>::Cache input, hidden;
    GraphConv<T>::Cache conv1, conv2;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = dropout.forward(std::move(x), context, inner(cache, &Cache::input));
    x = conv1.forward(std::move(x), context, inner(cache, &Cache::conv1), {.relu = true});
    x = dropout.forward(std::move(x), context, inner(cache, &Cache::hidden));
    return conv2.forward(std::move(x), context, inner(cache, &Cache::conv2));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Gcn& grad) const {
    dy = conv2.backward(std::move(dy), context, cache.conv2, grad.conv2);
    dy = dropout.backward(std::move(dy), context, cache.hidden, grad.dropout);
    dy = relu_backward(std::move(dy), cache.conv2.x, context);
    dy = conv1.backward(std::move(dy), context, cache.conv1, grad.conv1, with_dx);
    return with_dx ? dropout.backward(std::move(dy), context, cache.input, grad.dropout) : dy;
  }

  void visit(this auto& self, auto&& f) {
    f("conv1", self.conv1);
    f("conv2", self.conv2);
  }
};

}  // namespace kinegraph
