// Cases that the PyTorch oracle does not cover: the explicit window graph, dropout, and ill-conditioned data.

#include <numbers>

#include "kinegraph/layers/dropout.hpp"
#include "kinegraph/layers/graph_conv.hpp"
#include "kinegraph/layers/positions.hpp"
#include "kinegraph/layers/window_gcn.hpp"
#include "support.hpp"

TEST_CASE("the factorised window convolution equals the explicit block matrix") {
  constexpr Index kJoints = 7, kScales = 3, kChannelsPerScale = 2, kInputChannels = 4;
  for (const auto windows : {WindowPool<double>{5, 1, 2}, {5, 2, 2}, {8, 4, 0}}) {
    for (const Index frames : {1, 5, 18}) {
      Context context;
      WindowGcn<double> layer(make_small_graph(), kInputChannels, kScales * kChannelsPerScale, kScales,
                              windows, false);
      initialise(layer, Random(1));
      const auto x = random_input(context, {frames}, kJoints, kInputChannels);
      const auto y = layer.forward(x, context);
      const Eigen::MatrixXd weights =
          Eigen::Map<Eigen::MatrixXd>(layer.gcn.project.weight.data(), kInputChannels, y.channels);
      for (Index t = 0; t < y.frames(); ++t) {
        Eigen::MatrixXd window = Eigen::MatrixXd::Zero(windows.window * kJoints, kInputChannels);
        for (Index i = 0; i < window.size(); ++i) {
          const Index row = (t * windows.stride - windows.padding) * kJoints + i / kInputChannels;
          if (row >= 0 && row < x.rows())
            window(i / kInputChannels, i % kInputChannels) = x(row, i % kInputChannels);
        }
        for (Index c = 0; c < y.channels; ++c) {
          const auto hop_graph =
              k_hop_adjacency(hop_distances(make_small_graph()), static_cast<int>(c / kChannelsPerScale + 1));
          const Eigen::VectorXd expected =
              normalised(window_adjacency(hop_graph, windows.window)) * (window * weights.col(c));
          double error = 0;  // every frame of the window has the same result
          for (Index i = 0; i < expected.size(); ++i) {
            error +=
                std::abs(std::max(expected(i), 0.0) / std::sqrt(1 + 1e-5) - y(t * kJoints + i % kJoints, c));
          }
          CHECK(error < 1e-12);
        }
      }
    }
  }
}

TEST_CASE(
    "dropout zeroes values at its rate in training, preserves the mean, and is the identity in inference") {
  Context context;
  const auto x = random_input<float>(context, {500, 500}, 4, 10);
  const Dropout<float> dropout(0.25);
  CHECK(copy_to_vector(dropout.forward(x, context).values()) == copy_to_vector(x.values()));
  Dropout<float>::Cache cache;
  const auto y = copy_to_vector(dropout.forward(x, context, &cache).values());
  Index dropped_count = 0, scaled_count = 0;
  for (Index i = 0; i < x.size(); ++i) {
    dropped_count += y[i] == 0 ? 1 : 0;
    scaled_count += std::abs(y[i] * 0.75F - x.data()[i]) < 1e-6 ? 1 : 0;
  }
  CHECK(std::abs(dropped_count - 10'000) < 300);
  CHECK(dropped_count + scaled_count == x.size());
  CHECK(copy_to_vector(dropout.forward(x, context, &cache).values()) != y);
}

TEST_CASE("batch norm is accurate on data far from zero") {
  Context context;
  const auto x = random_input<float>(context, {4000}, 5, 1);
  for (float& value : x.values()) value += 2000;
  BatchNorm<float>::Cache cache;
  double sum = 0, sum_of_squares = 0;
  for (const float value : copy_to_vector(BatchNorm<float>(1).forward(x, context, &cache).values())) {
    sum += value;
    sum_of_squares += value * value;
  }
  CHECK(std::abs(sum / 20'000) < 1e-3);
  CHECK(std::abs(sum_of_squares / 20'000 - 1) < 1e-3);
}

TEST_CASE("sinusoidal positions restart at each clip and stay accurate for long clips") {
  Context context;
  const auto x = random_input(context, {3, 20'000}, 1, 4);
  const auto y = SinusoidalPositions<double>(4).forward(x, context);
  for (const Index t : {0, 1, 19'999}) {
    const auto time = static_cast<double>(t);
    const std::array expected{std::sin(time), std::cos(time), std::sin(time / 100), std::cos(time / 100)};
    for (Index c = 0; c < 4; ++c) CHECK(std::abs(y(3 + t, c) - x(3 + t, c) - expected[c]) < 1e-10);
  }
}

TEST_CASE("layers report a missing prepare() and invalid sizes") {
  Context context;
  const auto x = random_input<float>(context, {2}, 3, 4);
  check_contains(capture_error_message([&] { Linear<float>(4, 2).forward(x, context); }), {"prepare()"});
  check_contains(capture_error_message([&] { Linear<float>(5, 2).forward(x, context); }),
                 {"5 channels, not 4"});
  check_contains(capture_error_message([] { MultiScaleGcn<float>(make_small_graph(), 2, 10, 3); }),
                 {"10", "3 scales"});
}

TEST_CASE("a sparse graph convolution equals the dense formula") {
  Random random(8);
  for (const Index vertices : {1, 9, 900}) {
    Graph graph{vertices, {}};
    Eigen::MatrixXd a = Eigen::MatrixXd::Identity(vertices, vertices);
    for (Index e = 0; e < 4 * vertices; ++e) {  // with a hub, self-loops and duplicate edges
      const auto [from, to] = graph.edges.emplace_back(
          Edge{e % 2 * random.uniform_index(vertices), random.uniform_index(vertices)});
      a(from, to) = a(to, from) = 1;
    }
    GraphConv<double> layer(std::make_shared<SparseMatrix<double>>(sparse_adjacency<double>(graph)), 3, 75);
    randomise_parameters(layer);
    Context context{2};
    const auto x = random_input(context, {vertices}, 1, 3);
    // A column-major map of row-major data is its transpose.
    const Eigen::MatrixXd weights =
        Eigen::Map<Eigen::MatrixXd>(layer.project.weight.data(), 3, 75).transpose();
    const Eigen::MatrixXd aggregated =
        Eigen::Map<Eigen::MatrixXd>(x.data(), 3, vertices).lazyProduct(normalised(a));
    Eigen::MatrixXd expected = weights.lazyProduct(aggregated);
    expected.colwise() += Eigen::Map<Eigen::VectorXd>(layer.bias.data(), 75);
    for_each_isa([&] {
      CHECK(compute_relative_error(layer.forward(x, context).values(), as_span(expected)) < 1e-12);
    });
  }
  check_contains(capture_error_message([] { sparse_adjacency<float>({3, {{0, 3}}}); }), {"(0, 3)", "0 to 2"});
}

TEST_CASE("GELU in float is x Phi(x)") {
  Context context;
  const auto x = context.make<float>({Clips::equal(context.arena, 1, 1), 1, 4001});
  std::vector<double> expected;
  for (Index i = 0; i < x.size(); ++i) {
    const double value = x.data()[i] = static_cast<float>(i - 2000) / 100;
    expected.push_back(value * (1 + std::erf(value / std::numbers::sqrt2)) / 2);
  }
  for_each_isa([&] { CHECK(compute_relative_error(gelu(x, context).values(), expected) < 1e-7); });
}
