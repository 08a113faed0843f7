#pragma once

// "Multi-View Spatial-Temporal Network for Continuous Sign Language Recognition". The RGB view is in
// multi_view.hpp.

#include "kinegraph/layers/encoder.hpp"
#include "kinegraph/layers/positions.hpp"
#include "kinegraph/layers/window_gcn.hpp"
#include "kinegraph/models/model.hpp"

namespace kinegraph {

inline constexpr const char* kMultiViewName = "multiview";

struct CslrConfig : EncoderConfig {
  Index joint_width = 96;
  // The paper's ablations. Its 2D-GCN is a window and a stride of 1; without multi-scale, scales is 1.
  Index window = 8, stride = 4, scales = 12;
  bool stan = true;

  void visit(this auto& self, auto&& f) {
    self.EncoderConfig::visit(f);
    f("joint_width", self.joint_width);
    f("window", self.window);
    f("stride", self.stride);
    f("scales", self.scales);
    f("stan", self.stan);
  }

  void set_frozen_defaults() {
    EncoderConfig::set_frozen_defaults();
    joint_width = 96;
    window = 8;
    stride = 4;
    scales = 12;
    stan = true;
  }

  const CslrConfig& validate() const {
    require_width(width);
    require_in_range("joint_width", joint_width, 1, 256);
    require_in_range("window", window, 1, 64);
    require_in_range("stride", stride, 1, 64);
    return *this;
  }
};

/// Embeds each window of frames: [clips, frames, joints, channels] to [clips, windows, 1, width].
template <class T>
struct SkeletonView {
  using Scalar = T;
  using Config = CslrConfig;
  static constexpr const char* kModelName = "cslr";
  struct Traits : PublishedSentenceTraits {
    static constexpr const char* kRgbVariant = kMultiViewName;
  };

  InputNorm<T> input_norm;
  WindowGcn<T> am3d;  ///< AM3D-GCN is SLR-Net's MSSTA on sliding windows, and STAN is its ST-ATT
  Linear<T> project;

  SkeletonView(const Interface& data, const Config& config)
      : input_norm(data.graph.vertices, data.channels),
        am3d(data.graph, data.channels, config.validate().joint_width, config.scales,
             {config.window, config.stride}, config.stan),
        project(data.graph.vertices * config.joint_width, config.width) {}

  Index width() const { return project.outputs; }

  struct Cache {
    InputNorm<T>::Cache input_norm;
    WindowGcn<T>::Cache am3d;
    Linear<T>::Cache project;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = input_norm.forward(std::move(x), context, inner(cache, &Cache::input_norm));
    x = am3d.forward(std::move(x), context, inner(cache, &Cache::am3d));
    return project.forward(std::move(x).with_joints(1), context, inner(cache, &Cache::project));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, SkeletonView& grad) const {
    dy = project.backward(std::move(dy), context, cache.project, grad.project).with_joints(input_norm.joints);
    dy = am3d.backward(std::move(dy), context, cache.am3d, grad.am3d);
    return input_norm.backward(std::move(dy), context, cache.input_norm, grad.input_norm);
  }

  void visit(this auto& self, auto&& f) {
    f("input_norm", self.input_norm);
    f("am3d", self.am3d);
    f("skeleton", self.project);
  }
};

/// Fuses and encodes the views into logits [clips, windows, 1, classes], where class 0 is CTC's blank.
template <class T, class Views = SkeletonView<T>>
struct Cslr {
  using Scalar = T;
  using Config = Views::Config;
  using Traits = Views::Traits;
  static constexpr const char* kName = Views::kModelName;
  Views views;
  WindowPool<T> windows;  ///< the same window size and stride as in the views
  Linear<T> fuse;         ///< its input is the concatenation of the views
  Dropout<T> dropout;
  SinusoidalPositions<T> positions;
  Encoder<T> encoder;
  Linear<T> head;

  explicit Cslr(const Interface& data, const Config& config = {})
      : views(data.validate(), config),
        windows{config.window, config.stride},
        fuse(views.width(), views.width()),
        dropout(config.dropout),
        positions(views.width()),
        encoder(config.with_width(views.width())),
        head(views.width(), data.classes) {}

  Index steps_for(Index frames) const { return windows.get_output_frame_count(frames); }

  struct Cache {
    Views::Cache views;
    Linear<T>::Cache fuse, head;
    Activation<T> fused;
    Dropout<T>::Cache dropout;
    Encoder<T>::Cache encoder;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = views.forward(std::move(x), context, inner(cache, &Cache::views));
    x = fuse.forward(std::move(x), context, inner(cache, &Cache::fuse), {.relu = true});
    if (cache) cache->fused = x;
    x = dropout.forward(std::move(x), context, inner(cache, &Cache::dropout));
    x = positions.forward(std::move(x), context);
    x = encoder.forward(std::move(x), context, inner(cache, &Cache::encoder));
    return head.forward(std::move(x), context, inner(cache, &Cache::head));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Cslr& grad) const {
    dy = head.backward(std::move(dy), context, cache.head, grad.head);
    dy = encoder.backward(std::move(dy), context, cache.encoder, grad.encoder);
    dy = dropout.backward(std::move(dy), context, cache.dropout, grad.dropout);
    dy = relu_backward(std::move(dy), cache.fused, context);
    dy = fuse.backward(std::move(dy), context, cache.fuse, grad.fuse);
    return views.backward(std::move(dy), context, cache.views, grad.views);
  }

  void visit(this auto& self, auto&& f) {
    f("", self.views);
    f("fuse", self.fuse);
    f("encoder", self.encoder);
    f("head", self.head);
  }
};

}  // namespace kinegraph
