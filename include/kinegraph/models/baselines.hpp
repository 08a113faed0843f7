#pragma once

// SLR-Net's baselines: ST-GCN (Yan, Xiong and Lin, 2018) and 2s-AGCN (Shi, Zhang, Cheng and Lu, 2019); and
// the later ST-GCN++ (Duan, Wang, Chen and Lin, 2022). All three are a stack of blocks that aggregate over
// joints and then over frames. The tensors are named as in pyskl's ST-GCN++.

#include "kinegraph/layers/multi_branch_tcn.hpp"
#include "kinegraph/layers/partition_gcn.hpp"
#include "kinegraph/models/two_stream.hpp"

namespace kinegraph {

struct BaselineConfig {
  std::vector<Index> widths{64, 64, 64, 64, 128, 128, 128, 256, 256, 256};  ///< one per block
  std::vector<Index> strides{};  ///< one per block; if empty, 2 where the width changes and 1 elsewhere

  void visit(this auto& self, auto&& f) {
    f("widths", self.widths);
    f("strides", self.strides);
  }

  void set_frozen_defaults() {
    *this = {.widths = {64, 64, 64, 64, 128, 128, 128, 256, 256, 256}, .strides = {}};
  }

  const BaselineConfig& validate() const {
    require_in_range("the number of widths", std::ssize(widths), 1, 32);
    for (const Index width : widths) require_width(width);
    require(strides.empty() || strides.size() == widths.size(),
            "strides has {} entries, expected {} to match widths", strides.size(), widths.size());
    for (const Index stride : strides) require_in_range("stride", stride, 1, 16);
    return *this;
  }

  Index get_stride(std::size_t block_index) const {
    if (!strides.empty()) return strides[block_index];
    return block_index > 0 && widths[block_index] != widths[block_index - 1] ? 2 : 1;
  }
};

/// ReLU(tcn(gcn(x)) + residual). A network's first block has no residual.
template <class T>
struct BaselineBlock {
  using Scalar = T;

  PartitionGcn<T> gcn;
  std::optional<Atcn<T>> tcn;  ///< 9 taps; exactly one of `tcn` and `multi_branch_tcn` is set
  std::optional<MultiBranchTcn<T>> multi_branch_tcn;
  std::optional<Projection<T>> residual;
  bool is_first;

  BaselineBlock(const Graph& graph, Index in, Index out, Index stride, Edges edges, bool first_block)
      : gcn(graph, in, out, edges), is_first(first_block) {
    if (edges == Edges::free) {
      multi_branch_tcn.emplace(out, stride);
    } else {
      tcn.emplace(out, 9, stride, false);
    }
    if (!is_first && (in != out || stride > 1))
      residual = Projection<T>(in, out, stride, Relu::no, {"conv", "bn"});
  }

  struct Cache {
    PartitionGcn<T>::Cache gcn;
    Atcn<T>::Cache tcn;
    MultiBranchTcn<T>::Cache multi_branch_tcn;
    Projection<T>::Cache residual;
    Activation<T> y;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    auto y = gcn.forward(x, context, inner(cache, &Cache::gcn));
    y = multi_branch_tcn
            ? multi_branch_tcn->forward(std::move(y), context, inner(cache, &Cache::multi_branch_tcn))
            : tcn->forward(std::move(y), context, inner(cache, &Cache::tcn));
    if (is_first) x = context.zeros<T>(y);
    if (residual) x = residual->forward(std::move(x), context, inner(cache, &Cache::residual));
    y = add_relu(std::move(y), x, context);
    if (cache) cache->y = y;
    return y;
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, BaselineBlock& grad) const {
    dy = relu_backward(std::move(dy), cache.y, context);
    auto dx = multi_branch_tcn
                  ? multi_branch_tcn->backward(dy, context, cache.multi_branch_tcn, *grad.multi_branch_tcn)
                  : tcn->backward(dy, context, cache.tcn, *grad.tcn);
    dx = gcn.backward(std::move(dx), context, cache.gcn, grad.gcn);
    if (residual) dy = residual->backward(std::move(dy), context, cache.residual, *grad.residual);
    return is_first ? dx : add(std::move(dx), dy, context);
  }

  void visit(this auto& self, auto&& f) {
    f("gcn", self.gcn);
    f("tcn", self.tcn);
    f("tcn", self.multi_branch_tcn);
    f("residual", self.residual);
  }
};

/// [clips, frames, joints, channels] to logits [clips, 1, 1, classes].
template <class T, Edges E>
struct Baseline {
  using Scalar = T;
  using Config = BaselineConfig;
  using Traits = PublishedSignTraits;
  static constexpr const char* kName = E == Edges::weighted ? "stgcn" : E == Edges::free ? "stgcn++" : "agcn";
  static constexpr const char* kTwoStreamName = "2s-agcn";

  InputNorm<T> input_norm;
  Stack<BaselineBlock<T>> blocks;
  GlobalPool<T> pool;
  Linear<T> head;

  explicit Baseline(const Interface& data, const Config& config = {})
      : input_norm(data.validate().graph.vertices, data.channels),
        head(config.validate().widths.back(), data.classes) {
    for (std::size_t i = 0; i < config.widths.size(); ++i) {
      const Index in = i == 0 ? data.channels : config.widths[i - 1];
      blocks.layers.emplace_back(data.graph, in, config.widths[i], config.get_stride(i), E, i == 0);
    }
  }

  struct Cache {
    InputNorm<T>::Cache input_norm;
    Stack<BaselineBlock<T>>::Cache blocks;
    GlobalPool<T>::Cache pool;
    Linear<T>::Cache head;
  };

  Activation<T> forward(Activation<T> x, Context& context, Cache* cache = nullptr) const {
    x = input_norm.forward(std::move(x), context, inner(cache, &Cache::input_norm));
    x = blocks.forward(std::move(x), context, inner(cache, &Cache::blocks));
    x = pool.forward(std::move(x), context, inner(cache, &Cache::pool));
    return head.forward(std::move(x), context, inner(cache, &Cache::head));
  }

  Activation<T> backward(Activation<T> dy, Context& context, const Cache& cache, Baseline& grad) const {
    dy = head.backward(std::move(dy), context, cache.head, grad.head);
    dy = pool.backward(std::move(dy), context, cache.pool, grad.pool);
    dy = blocks.backward(std::move(dy), context, cache.blocks, grad.blocks);
    return input_norm.backward(std::move(dy), context, cache.input_norm, grad.input_norm);
  }

  void visit(this auto& self, auto&& f) {
    f("backbone.data_bn", self.input_norm);
    f("backbone.gcn", self.blocks);
    f("cls_head.fc_cls", self.head);
  }
};

template <class T>
using StGcn = Baseline<T, Edges::weighted>;
template <class T>
using StGcnPlusPlus = Baseline<T, Edges::free>;
template <class T>
using TwoStreamAgcn = TwoStreams<Baseline<T, Edges::adaptive>>;

}  // namespace kinegraph
