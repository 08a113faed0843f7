#pragma once

#include "kinegraph/models/baselines.hpp"
#include "kinegraph/models/catalogue.hpp"
#include "kinegraph/models/multi_view.hpp"

namespace kinegraph {

/// The built-in models, the baselines and those with an RGB view, for `Recognizer` and `Network::load`.
struct AllModels : BuiltInModels::With<StGcn<float>, TwoStreamAgcn<float>, StGcnPlusPlus<float>,
                                       MultiView<float>, MultiViewSigns<float>> {};

}  // namespace kinegraph
