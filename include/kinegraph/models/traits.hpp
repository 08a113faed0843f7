#pragma once

// A model's traits are its compile-time properties, apart from its layers. A model declares them as a member
// type `Traits` that derives from one of the structs below, and redeclares the members that differ.

namespace kinegraph {

/// The traits of a model that declares none.
struct DefaultTraits {
  /// Whether the model accepts RGB input: see `Interface`.
  static constexpr bool kHasRgbView = false;
  /// The name of the model that extends this one with an RGB view, or empty.
  static constexpr const char* kRgbVariant = "";

  /// Adjusts the library's default `Settings`, which suit the default models: see train/settings.hpp.
  static void set_defaults(auto& /*settings*/) {}
};

/// For the published networks for single signs. They take x and y, and converge too slowly for the default
/// augmentation.
struct PublishedSignTraits : DefaultTraits {
  static void set_defaults(auto& settings) {
    settings.preprocessing.features = "xy";
    settings.training.learning_rate = 1e-2;
    settings.training.weight_decay = 0.05;
    settings.training.non_signs = 1;
    auto& augmentation = settings.augmentation;
    augmentation.stretch = augmentation.hand_stretch = augmentation.hand_rotation = 0.15;
    augmentation.bones = augmentation.build = 0.07;
    augmentation.lost = 0;
  }
};

/// For the published network for sentences. It takes x and y, at the clips' own frame rate.
struct PublishedSentenceTraits : DefaultTraits {
  static void set_defaults(auto& settings) {
    settings.preprocessing.features = "xy";
    settings.preprocessing.rate = 1;
    settings.training.learning_rate = 5e-4;
    settings.training.least_steps = 2500;
  }
};

template <class M>
struct ModelTraits : DefaultTraits {};

template <class M>
  requires requires { typename M::Traits; }
struct ModelTraits<M> : M::Traits {};

}  // namespace kinegraph
