#include "kinegraph/graph/adjacency.hpp"
#include "support.hpp"

TEST_CASE("hop_distances matches Floyd-Warshall on random graphs") {
  Random random(1);
  for (int trial = 0; trial < 30; ++trial) {
    Graph graph{2 + random.uniform_index(12), {}};
    const Index n = graph.vertices;
    Eigen::MatrixXi expected = Eigen::MatrixXi::Constant(n, n, 99);
    expected.diagonal().setZero();
    for (Index e = 0; e < n; ++e) {
      const Index a = random.uniform_index(n), b = (a + 1 + random.uniform_index(n - 1)) % n;
      graph.edges.push_back({a, b});
      expected(a, b) = expected(b, a) = 1;
    }
    for (Index via = 0; via < n; ++via) {
      for (Index i = 0; i < n * n; ++i)
        expected(i) = std::min(expected(i), expected(i % n, via) + expected(via, i / n));
    }
    for (Index i = 0; i < n * n; ++i)
      CHECK(hop_distances(graph)(i) == (expected(i) == 99 ? kUnreachable : expected(i)));
  }
}

TEST_CASE("normalised k-hop adjacency of a three-vertex path graph") {
  const auto graphs = multi_scale_adjacency({3, {{0, 1}, {1, 2}}}, 3);
  const double edge = 1 / std::sqrt(6.0);
  CHECK(compute_relative_error(std::span(graphs[0].data(), 9),
                               std::vector{0.5, edge, 0.0, edge, 1.0 / 3, edge, 0.0, edge, 0.5}) < 1e-15);
  CHECK(compute_relative_error(std::span(graphs[1].data(), 9),
                               std::vector{0.5, 0.0, 0.5, 0.0, 1.0, 0.0, 0.5, 0.0, 0.5}) < 1e-15);
  CHECK(graphs[2].isIdentity());
}

TEST_CASE("built-in skeletons and the paper's bone graph have the expected topology") {
  CHECK(slr52().joints() == 52);
  CHECK(slr52().graph.edges.size() == 51);
  CHECK(hop_distances(slr52().graph)(14, 35) == 14);  // thumb tip to thumb tip
  CHECK(hop_distances(make_two_hands_skeleton().graph)(0, 21) == kUnreachable);
  CHECK(make_one_hand_skeleton().graph.edges.size() == 20);
  CHECK(slr52().find_part_roots()[30] == 10);
  CHECK(slr52().find_part_roots()[9] == 5);

  const Graph bones = make_bone_graph(slr52().graph);
  CHECK(bones.vertices == 51);
  CHECK(bones.edges.size() == 51);
  const auto hops = hop_distances(bones);
  CHECK(hops.minCoeff() == 0);
  CHECK(hops(0, 5) + hops(0, 6) + hops(5, 6) == 3);  // the three bones at the neck are adjacent
  CHECK(hops(1, 2) == 2);                            // other siblings connect via their parent
}

TEST_CASE("parents() returns a spanning tree for a cyclic skeleton") {
  CHECK(Skeleton{"ring", {3, {{0, 1}, {1, 2}, {2, 0}}}}.find_parents() == std::vector<Index>{0, 0, 1});
  check_contains(capture_error_message([] { Graph{3, {{0, 3}}}.check(); }), {"(0, 3)", "0 to 2"});
}
