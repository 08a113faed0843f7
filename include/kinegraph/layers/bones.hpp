#pragma once

#include "kinegraph/graph/graph.hpp"
#include "kinegraph/layers/layer.hpp"

namespace kinegraph {

/// Converts joints to bone vectors (SLR-Net, section 3.6): y[t, bone] = x[t, bone.to] - x[t, bone.from].
template <class T>
struct Bones {
  using Scalar = T;

  Graph graph;

  struct Cache {};

  Activation<T> forward(Activation<T> x, Context& context, Cache* /*cache*/ = nullptr) const {
    require_joints("the model", x, graph.vertices);
    auto y = context.make<T>({x.clips, std::ssize(graph.edges), x.channels});
    for_each_bone(x, [&](Index bone, Index from, Index to, Index c) { y(bone, c) = x(to, c) - x(from, c); });
    return y;
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& /*cache*/, Bones& /*grad*/) const {
    auto dx = context.zeros<T>({dy.clips, graph.vertices, dy.channels});
    for_each_bone(dx, [&](Index bone, Index from, Index to, Index c) {
      dx(to, c) += dy(bone, c);
      dx(from, c) -= dy(bone, c);
    });
    return dx;
  }

  void visit(this auto& /*self*/, auto&& /*f*/) {}

 private:
  /// Calls `body(bone, from, to, c)` with the row indices of each bone and its two joints, and each channel.
  void for_each_bone(const Shape& x, const auto& body) const {
    for (Index t = 0, bone = 0; t < x.frames(); ++t) {
      for (const auto [from, to] : graph.edges) {
        for (Index c = 0; c < x.channels; ++c) body(bone, t * x.joints + from, t * x.joints + to, c);
        ++bone;
      }
    }
  }
};

}  // namespace kinegraph
