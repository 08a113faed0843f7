// The built-in models. One translation unit, because inference and training share their templates.

#include "kinegraph/api/model_registry-inl.hpp"

namespace kinegraph {

template Network Network::load<BuiltInModels>(const Path&, const Target&);
template Network Network::load<AllModels>(const Path&, const Target&);

template Network train<Isolated<float>>(Dataset, Settings, const TrainOptions&);
template Network train<Continuous<float>>(Dataset, Settings, const TrainOptions&);
template Network train<SlrNet<float>>(Dataset, Settings, const TrainOptions&);
template Network train<TwoStreamSlrNet<float>>(Dataset, Settings, const TrainOptions&);
template Network train<Cslr<float>>(Dataset, Settings, const TrainOptions&);

}  // namespace kinegraph
