#include "kinegraph/layers/bones.hpp"
#include "kinegraph/models/all_models.hpp"
#include "kinegraph/models/gcn.hpp"
#include "layers/checks.hpp"

// 21 channels exercise a full SIMD vector, a narrower vector and a scalar remainder.

TEST_CASE("gradients: linear layers") {
  check_layer([]<class T>(T) { return Linear<T>(21, 50); }, 3, 21);
  check_layer([]<class T>(T) { return Linear<T>::pointwise(2, 5); }, 3, 2);
  check_layer([]<class T>(T) { return JointLinear<T>(3, 5, 21); }, 3, 5);
}

TEST_CASE("gradients: norms") {
  for (const Relu fused_relu : {Relu::no, Relu::yes})
    check_layer([&]<class T>(T) { return BatchNorm<T>(21, fused_relu); }, 3, 21);
  check_layer([]<class T>(T) { return InputNorm<T>(7, 3); }, 7, 3);
  check_layer([]<class T>(T) { return LayerNorm<T>(21); }, 2, 21);
}

TEST_CASE("gradients: layers without parameters") {
  check_layer([]<class T>(T) { return Dropout<T>(0.3); }, 3, 21);
  check_layer([]<class T>(T) { return GlobalPool<T>{}; }, 3, 21);
  check_layer([]<class T>(T) { return Bones<T>{make_small_graph()}; }, 7, 2);
  check_layer([]<class T>(T) { return SinusoidalPositions<T>(22); }, 1, 22);
  for (const auto& window : {std::array<Index, 3>{5, 1, 2}, {5, 2, 2}, {8, 4, 0}, {1, 2, 0}, {2, 3, 0}}) {
    check_layer([&]<class T>(T) { return WindowPool<T>{window[0], window[1], window[2]}; }, 3, 7);
  }
}

TEST_CASE("gradients: MS-GCN, MS-ATT and MSA") {
  check_layer([]<class T>(T) { return MultiScaleGcn<T>(make_small_graph(), 4, 21, 3); }, 7, 4);
  check_layer([]<class T>(T) { return MultiScaleAttention<T>(21); }, 3, 21);
  check_layer([]<class T>(T) { return Msa<T>(make_small_graph(), 4, 6, 3); }, 7, 4);
}

TEST_CASE("gradients: temporal convolution, T-ATT and ATCN") {
  for (const Index stride : {1, 2}) {
    check_layer([&]<class T>(T) { return TemporalConv<T>(5, 21, 9, stride); }, 3, 5, {25, 1, 6});
    check_layer([&]<class T>(T) { return Atcn<T>(6, 9, stride); }, 3, 6);
    check_layer([&]<class T>(T) { return TemporalBlock<T>(6, 5, stride, 0.2); }, 1, 6);
  }
  check_layer([]<class T>(T) { return TemporalAttention<T>(21); }, 3, 21);
}

TEST_CASE("gradients: ST-ATT, MSST-GCN and the pose encoder") {
  check_layer([]<class T>(T) { return SpatiotemporalAttention<T>(21); }, 3, 21);
  for (const bool attention : {false, true}) {
    check_layer([&]<class T>(T) { return WindowGcn<T>(make_small_graph(), 4, 6, 2, {5, 2, 2}, attention); },
                7, 4);
  }
  check_layer([]<class T>(T) { return PoseEncoder<T>(make_small_graph(), 3, 4, 2, 10); }, 7, 3);
}

TEST_CASE("gradients: the baselines' layers") {
  check_layer([]<class T>(T) { return UnfoldedConv<T>(5, 21, {3, 2, 4}); }, 3, 5);
  check_layer([]<class T>(T) { return MaxPool<T>{{3, 2}}; }, 3, 5);
  check_layer([]<class T>(T) { return JointSimilarity<T>(4, 5, 3); }, 7, 4);
}

TEST_CASE("gradients: the transformer") {
  for (const double rate : {0.0, 0.3}) {
    check_layer([&]<class T>(T) { return DotProductAttention<T>{2, Dropout<T>(rate)}; }, 1, 30, {270, 1, 6});
    check_layer([&]<class T>(T) { return DotProductAttention<T>{2, Dropout<T>(rate), 5}; }, 1, 30,
                {110, 1, 6});
  }
  check_layer([]<class T>(T) { return MultiHeadAttention<T>(12, 3, 0.1); }, 1, 12);
  check_layer([]<class T>(T) { return FeedForward<T>(6, 21, 0.3); }, 1, 6);
  for (const bool pre_norm : {false, true}) {
    check_layer([&]<class T>(T) { return Encoder<T>({8, 2, 2, 2, 0.1, pre_norm}); }, 1, 8);
  }
}

namespace {

/// A linear layer whose backward pass corrupts either the weight gradient or dx.
struct FaultyLinear : Linear<double> {
  bool corrupts_weight_gradient;
  explicit FaultyLinear(bool corrupt_weights) : Linear(3, 3), corrupts_weight_gradient(corrupt_weights) {}
  Activation<double> backward(Activation<double> dy, Context& context, const Cache& cache,
                              FaultyLinear& grad) const {
    if (corrupts_weight_gradient) zero_gradients(grad);
    auto dx = Linear::backward(std::move(dy), context, cache, grad);
    if (!corrupts_weight_gradient) dx(1, 1) *= 1.01;
    return dx;
  }
};

}  // namespace

TEST_CASE("the gradient checker detects an incorrect backward pass") {
  Context context;
  const auto x = random_input(context, {2}, 1, 3);
  const auto input_report = check_gradients(FaultyLinear(false), x, context);
  CHECK(input_report.error > 1e-4);
  CHECK(input_report.where == "input[4]");
  CHECK(check_gradients(FaultyLinear(true), x, context).error > 0.1);
}

TEST_CASE("gradients: the vision transformer, and the fused model") {
  constexpr Index kImage = 4, kPixels = 3 * kImage * kImage;
  const VitConfig vit{.patch = 2, .width = 6, .layers = 2, .heads = 2, .epsilon = 1e-6};
  check_layer([]<class T>(T) { return FeedForward<T, Nonlinearity::gelu>(5, 21, 0.1); }, 1, 5);
  check_layer([]<class T>(T) { return PatchEmbedding<T>(kImage, 2, {3, 2}, 21); }, 1, kPixels);
  check_layer([&]<class T>(T) { return Vit<T>(kImage, {3, 2}, vit); }, 1, kPixels);

  const MultiViewConfig config{{{.width = 8, .layers = 1, .heads = 2}, 4, 3, 2, 2}, vit};
  for (const bool skeleton : {false, true}) {
    for (const Index features : {0, 5}) {
      const Interface data{make_small_graph(), 2, 3, skeleton, features, kImage};
      const Index channels = (skeleton ? 7 * 2 : 0) + (features > 0 ? features : kPixels);
      check_layer([&]<class T>(T) { return MultiViewSigns<T>(data, config); }, 1, channels);
    }
  }
}

TEST_CASE("gradients: graph convolution on a sparse graph") {
  check_layer(
      []<class T>(T) {
        Gcn<T> model(make_small_graph(), 5, 150, 3, 0.2);
        model.with_dx = true;
        return model;
      },
      1, 5, {7});
}
