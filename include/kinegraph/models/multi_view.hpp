#pragma once

// The continuous paper's full network (section 3.1): RGB and skeleton are projected to 512 channels each and
// concatenated. `Cslr` then fuses them with a linear layer of width 1024 and a ReLU.

#include "kinegraph/models/cslr.hpp"
#include "kinegraph/models/vit.hpp"

namespace kinegraph {

struct MultiViewConfig : CslrConfig {
  VitConfig vit{};  ///< for a vision transformer that is trained end to end

  void visit(this auto& self, auto&& f) {
    self.CslrConfig::visit(f);
    f("vit", self.vit);
  }

  void set_frozen_defaults() {
    CslrConfig::set_frozen_defaults();
    vit.set_frozen_defaults();
  }
};

template <class Base>
struct MultiViewTraits : Base {
  static constexpr bool kHasRgbView = true;

  static void set_defaults(auto& settings) {
    Base::set_defaults(settings);
    settings.model["pre_norm"] = true;
    settings.preprocessing.features = "rich";
    settings.preprocessing.rate = 0;
    settings.training.learning_rate = 5e-4;
    settings.training.least_steps = 1000;
    settings.training.non_signs = 0;  // most non-signs are synthesised from joints, and have no images
  }
};

/// [clips, frames, 1, values] to [clips, windows, 1, width]. The values are pixels, for a trainable vision
/// transformer, or the features of a frozen one.
template <class T>
struct RgbView {
  using Scalar = T;
  std::optional<Vit<T>> vit;
  WindowPool<T> window;  ///< used if `vit` is empty
  BatchNorm<T> norm;     ///< one signer's images have similar features; this amplifies their differences
  Linear<T> project;

  RgbView(const Interface& data, const MultiViewConfig& config)
      : window{config.validate().window, config.stride},
        norm(data.rgb_features > 0 ? data.rgb_features : config.vit.validate(data.rgb_image).width),
        project(norm.weight.size(), config.width) {
    if (data.rgb_features == 0) vit.emplace(data.rgb_image, window, config.vit);
  }

  struct Cache {
    Vit<T>::Cache vit;
    WindowPool<T>::Cache window;
    BatchNorm<T>::Cache norm;
    Linear<T>::Cache project;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = vit ? vit->forward(std::move(x), context, inner(cache, &Cache::vit))
            : window.forward(std::move(x), context, inner(cache, &Cache::window));
    x = norm.forward(std::move(x), context, inner(cache, &Cache::norm));
    return project.forward(std::move(x), context, inner(cache, &Cache::project));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, RgbView& grad) const {
    dy = project.backward(std::move(dy), context, cache.project, grad.project);
    dy = norm.backward(std::move(dy), context, cache.norm, grad.norm);
    return vit ? vit->backward(std::move(dy), context, cache.vit, *grad.vit)
               : window.backward(std::move(dy), context, cache.window, grad.window);
  }

  void visit(this auto& self, auto&& f) {
    f("vit", self.vit);
    f("norm", self.norm);
    f("project", self.project);
  }
};

/// Either view, or both. With both, x is [clips, frames, 1, the joints' channels and then the RGB values].
template <class T>
struct Views {
  using Scalar = T;
  using Config = MultiViewConfig;
  using Traits = MultiViewTraits<PublishedSentenceTraits>;
  static constexpr const char* kModelName = kMultiViewName;

  std::optional<SkeletonView<T>> skeleton;
  std::optional<RgbView<T>> rgb;

  Views(const Interface& data, const Config& config) {
    if (data.skeleton) skeleton.emplace(data, config);
    if (data.rgb_features + data.rgb_image > 0) rgb.emplace(data, config);
    require(skeleton || rgb, "the multi-view model needs at least one of its views, skeleton and rgb");
  }

  Index width() const { return (skeleton ? skeleton->width() : 0) + (rgb ? rgb->project.outputs : 0); }

  struct Cache {
    SkeletonView<T>::Cache skeleton;
    RgbView<T>::Cache rgb;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    if (!rgb) return skeleton->forward(std::move(x), context, inner(cache, &Cache::skeleton));
    if (!skeleton) return rgb->forward(std::move(x), context, inner(cache, &Cache::rgb));
    const Index joints = skeleton->input_norm.joints,
                skeleton_channels = joints * skeleton->input_norm.channels;
    require(x.joints == 1 && x.channels > skeleton_channels,
            "the model expects a frame's joints and RGB values in one row");
    const auto y_skeleton =
        skeleton->forward(channels_in(x, {0, skeleton_channels}, context).with_joints(joints), context,
                          inner(cache, &Cache::skeleton));
    const auto y_rgb = rgb->forward(channels_in(x, {skeleton_channels, x.channels}, context), context,
                                    inner(cache, &Cache::rgb));
    return concatenate(y_skeleton, y_rgb, context);
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Views& grad) const {
    if (!rgb) return skeleton->backward(std::move(dy), context, cache.skeleton, *grad.skeleton);
    if (!skeleton) return rgb->backward(std::move(dy), context, cache.rgb, *grad.rgb);
    const Index skeleton_channels = skeleton->width();
    auto dx_skeleton = skeleton->backward(channels_in(dy, {0, skeleton_channels}, context), context,
                                          cache.skeleton, *grad.skeleton);
    const auto dx_rgb = rgb->backward(channels_in(dy, {skeleton_channels, dy.channels}, context), context,
                                      cache.rgb, *grad.rgb);
    return concatenate(std::move(dx_skeleton).with_joints(1), dx_rgb, context);
  }

  void visit(this auto& self, auto&& f) {
    f("", self.skeleton);
    f("rgb", self.rgb);
  }
};

template <class T>
using MultiView = Cslr<T, Views<T>>;

/// The same network for single signs: the mean of its windows' logits, [clips, 1, 1, classes].
template <class T>
struct MultiViewSigns {
  using Scalar = T;
  using Config = MultiViewConfig;
  static constexpr const char* kName = "multiview-signs";
  struct Traits : MultiViewTraits<PublishedSignTraits> {
    static void set_defaults(auto& settings) {
      MultiViewTraits::set_defaults(settings);
      settings.model["layers"] = settings.model["expansion"] = 1;
      settings.training.least_steps = 400;
    }
  };

  MultiView<T> network;
  GlobalPool<T> pool;

  explicit MultiViewSigns(const Interface& data, const Config& config = {}) : network(data, config) {}

  struct Cache {
    MultiView<T>::Cache network;
    GlobalPool<T>::Cache pool;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = network.forward(std::move(x), context, inner(cache, &Cache::network));
    return pool.forward(std::move(x), context, inner(cache, &Cache::pool));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, MultiViewSigns& grad) const {
    dy = pool.backward(std::move(dy), context, cache.pool, grad.pool);
    return network.backward(std::move(dy), context, cache.network, grad.network);
  }

  void visit(this auto& self, auto&& f) { f("", self.network); }
};

}  // namespace kinegraph
