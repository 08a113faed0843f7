#pragma once

#include <optional>
#include <vector>

#include "kinegraph/layers/max_pool.hpp"
#include "kinegraph/layers/unfolded_conv.hpp"

namespace kinegraph {

/// One of the six branches of `MultiBranchTcn`. Each reduces the channel count. Branches 0 to 3 then apply a
/// 3-tap convolution of dilation 1 to 4, branch 4 max-pools over 3 frames, and branch 5 does nothing more.
template <class T>
struct TcnBranch {
  using Scalar = T;

  Index outputs;
  std::optional<Projection<T>> bottleneck;
  std::optional<UnfoldedConv<T>> conv;
  std::optional<MaxPool<T>> pool;

  TcnBranch(Index branch_index, Index in, Index out, Index stride) : outputs(out) {
    if (branch_index < 5) bottleneck.emplace(in, out, 1, Relu::yes);
    if (branch_index < 4) conv.emplace(out, out, Unfold<T>{3, stride, branch_index + 1});
    if (branch_index == 4) pool = MaxPool<T>{{3, stride}};
    if (branch_index == 5) conv.emplace(in, out, Unfold<T>{1, stride});
  }

  struct Cache {
    Projection<T>::Cache bottleneck;
    UnfoldedConv<T>::Cache conv;
    MaxPool<T>::Cache pool;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    if (bottleneck) x = bottleneck->forward(std::move(x), context, inner(cache, &Cache::bottleneck));
    return conv ? conv->forward(std::move(x), context, inner(cache, &Cache::conv))
                : pool->forward(std::move(x), context, inner(cache, &Cache::pool));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, TcnBranch& grad) const {
    dy = conv ? conv->backward(std::move(dy), context, cache.conv, *grad.conv)
              : pool->backward(std::move(dy), context, cache.pool, *grad.pool);
    return bottleneck ? bottleneck->backward(std::move(dy), context, cache.bottleneck, *grad.bottleneck) : dy;
  }

  void visit(this auto& self, auto&& f) {
    f("", self.bottleneck);
    f(self.bottleneck ? "3.conv" : "", self.conv);
  }
};

/// ST-GCN++'s temporal module: six bottleneck branches, concatenated and fused by a 1x1 convolution.
template <class T>
struct MultiBranchTcn {
  using Scalar = T;
  static constexpr Index kBranchCount = 6;

  std::vector<TcnBranch<T>> branches;
  BatchNorm<T> branch_norm;
  Projection<T> fuse;

  MultiBranchTcn(Index width, Index stride)
      : branch_norm(width, Relu::yes), fuse(width, width, 1, Relu::no, {"transform.2", "bn"}) {
    require(width >= kBranchCount, "width is {}, expected at least 6, one channel per branch", width);
    for (Index b = 0; b < kBranchCount; ++b) {
      branches.emplace_back(b, width, width / kBranchCount + (b == 0 ? width % kBranchCount : 0), stride);
    }
  }

  struct Cache {
    std::array<typename TcnBranch<T>::Cache, kBranchCount> branches;
    BatchNorm<T>::Cache branch_norm;
    Projection<T>::Cache fuse;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    Activation<T> y;
    for (Index b = 0, first_channel = 0; b < kBranchCount; first_channel += branches[b++].outputs) {
      const auto branch_output = branches[b].forward(x, context, cache ? &cache->branches[b] : nullptr);
      if (b == 0) y = context.make<T>(branch_output.with_channels(x.channels));
      kernels::for_each_value(context, branch_output, [&](Row row, auto c) {
        at(&y(row, first_channel), c) = branch_output(row, c);
      });
    }
    y = branch_norm.forward(std::move(y), context, inner(cache, &Cache::branch_norm));
    return fuse.forward(std::move(y), context, inner(cache, &Cache::fuse));
  }

  /// Each branch receives its channel slice of dy, and dx is the sum of the branches' input gradients.
  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, MultiBranchTcn& grad) const {
    dy = fuse.backward(std::move(dy), context, cache.fuse, grad.fuse);
    dy = branch_norm.backward(std::move(dy), context, cache.branch_norm, grad.branch_norm);
    Activation<T> dx;
    for (Index b = 0, first_channel = 0; b < kBranchCount; first_channel += branches[b++].outputs) {
      auto d_branch = context.make<T>(dy.with_channels(branches[b].outputs));
      kernels::for_each_value(context, d_branch,
                              [&](Row row, auto c) { d_branch(row, c) = at(&dy(row, first_channel), c); });
      d_branch = branches[b].backward(std::move(d_branch), context, cache.branches[b], grad.branches[b]);
      dx = b == 0 ? d_branch : add(std::move(dx), d_branch, context);
    }
    return dx;
  }

  void visit(this auto& self, auto&& f) {
    f("branches", self.branches);
    f("transform.0", self.branch_norm);
    f("", self.fuse);
  }
};

}  // namespace kinegraph
