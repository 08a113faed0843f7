#pragma once

#include "kinegraph/layers/joint_linear.hpp"
#include "kinegraph/layers/multi_scale_gcn.hpp"

namespace kinegraph {

/// Encodes the joints of each frame as one vector: [clips, frames, joints, C] to [clips, frames, 1, width].
/// Each joint is embedded with its own weights and aggregated with its neighbours. The joints are then
/// concatenated, not averaged, which preserves joint identity.
template <class T>
struct PoseEncoder {
  using Scalar = T;

  InputNorm<T> input_norm;
  JointLinear<T> embed;
  BatchNorm<T> embed_norm;
  MultiScaleGcn<T> gcn;
  Linear<T> merge;
  BatchNorm<T> merge_norm;

  PoseEncoder(const Graph& graph, Index channels, Index joint_width, Index scales, Index width)
      : input_norm(graph.vertices, channels),
        embed(graph.vertices, channels, joint_width),
        embed_norm(joint_width, Relu::yes),
        gcn(graph, joint_width, joint_width, scales),
        merge(graph.vertices * joint_width, width, Bias::no),
        merge_norm(width, Relu::yes) {}

  struct Cache {
    InputNorm<T>::Cache input_norm;
    JointLinear<T>::Cache embed;
    BatchNorm<T>::Cache embed_norm, merge_norm;
    MultiScaleGcn<T>::Cache gcn;
    Linear<T>::Cache merge;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = input_norm.forward(std::move(x), context, inner(cache, &Cache::input_norm));
    x = embed_norm.after(embed, std::move(x), context, inner(cache, &Cache::embed),
                         inner(cache, &Cache::embed_norm));
    x = add(gcn.forward(x, context, inner(cache, &Cache::gcn)), x, context);
    return merge_norm.after(merge, std::move(x).with_joints(1), context, inner(cache, &Cache::merge),
                            inner(cache, &Cache::merge_norm));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, PoseEncoder& grad) const {
    dy = merge_norm.backward(std::move(dy), context, cache.merge_norm, grad.merge_norm);
    dy = merge.backward(std::move(dy), context, cache.merge, grad.merge).with_joints(embed.joints);
    dy = add(gcn.backward(dy, context, cache.gcn, grad.gcn), dy, context);
    dy = embed_norm.backward(std::move(dy), context, cache.embed_norm, grad.embed_norm);
    dy = embed.backward(std::move(dy), context, cache.embed, grad.embed);
    return input_norm.backward(std::move(dy), context, cache.input_norm, grad.input_norm);
  }

  void visit(this auto& self, auto&& f) {
    f("input_norm", self.input_norm);
    f("embed", self.embed);
    f("embed_norm", self.embed_norm);
    f("gcn", self.gcn);
    f("merge", self.merge);
    f("merge_norm", self.merge_norm);
  }
};

}  // namespace kinegraph
