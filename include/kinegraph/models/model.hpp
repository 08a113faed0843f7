#pragma once

#include "kinegraph/graph/graph.hpp"
#include "kinegraph/layers/layer.hpp"
#include "kinegraph/models/traits.hpp"

namespace kinegraph {

/// The sizes that the data set determines. A model's `Config` holds the other hyperparameters.
struct Interface {
  Graph graph;
  Index channels = 2;  ///< for each joint
  Index classes = 0;
  // For the multi-view models, which may have either view or both:
  bool skeleton = true;
  Index rgb_features = 0;  ///< for each frame, from a frozen vision transformer
  Index rgb_image = 0;     ///< alternatively, the side length of each frame's image, in pixels

  const Interface& validate() const {
    graph.check();
    require_in_range("the number of input channels", channels, 1, 1024);
    require_in_range("the number of classes", classes, 1, 100'000);
    return *this;
  }
};

inline void require_width(Index width) { require_in_range("width", width, 1, 2048); }

/// A layer from keypoints to logits, which can be reconstructed from the name and config in a model file.
/// Its `Config` lists its fields as a layer lists its members, in `void visit(this auto& self, auto&& f)`.
template <class M>
concept Model = Layer<M> && std::constructible_from<M, Interface, typename M::Config> && requires {
  { M::kName } -> std::convertible_to<const char*>;
};

/// A model that outputs logits per time step, for CTC decoding. Its classes are the vocabulary's glosses plus
/// the blank.
template <class M>
concept SentenceModel = Model<M> && requires(const M model, Index frames) {
  { model.steps_for(frames) } -> std::same_as<Index>;
};

}  // namespace kinegraph
