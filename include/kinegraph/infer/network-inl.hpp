#pragma once

#include "kinegraph/infer/network.hpp"

namespace kinegraph {

KINEGRAPH_LINKAGE Network::Network(std::shared_ptr<const void> model, Forward forward, Index parameter_count,
                                   bool for_sentences, Description&& description)
    : model_(std::move(model)),
      forward_(forward),
      parameter_count_(parameter_count),
      for_sentences_(for_sentences),
      description_(std::make_shared<const Description>(std::move(description))) {}

KINEGRAPH_LINKAGE void Network::run(const Activation<float>& x, Context& context,
                                    FunctionRef<void(Index, Matrix<const float>)> consume) const {
  constexpr Index kMaxGroupRows = 12'000;
  const ModeScope evaluation(context, Mode::evaluation);
  for (Index first = 0, last = 0; first < x.clips.count(); first = last) {
    const Index start = x.clips[first].begin;
    last = first + 1;
    while (last < x.clips.count() && (x.clips[last].end - start) * x.joints <= kMaxGroupRows) ++last;
    const Clips clips(context.arena, last - first, [&](Index i) { return x.clips[first + i].size(); });
    const auto output =
        forward_(model_.get(), Activation<float>::borrow(x.with_clips(clips), x.frame(start)), context);
    for (Index i = 0; i < clips.count(); ++i) consume(first + i, output.matrix().slice_rows(output.clips[i]));
  }
}

}  // namespace kinegraph
