// The two-layer GCN on a graph that graphs.py has written to the directory KINEGRAPH_GRAPH.

#include "kinegraph/io/npy.hpp"
#include "kinegraph/loss/cross_entropy.hpp"
#include "kinegraph/models/gcn.hpp"
#include "kinegraph/train/trainer.hpp"
#include "support.hpp"

namespace kinegraph::benchmarks {
namespace {

void gcn(benchmark::State& state) {
  const char* directory = std::getenv("KINEGRAPH_GRAPH");  // NOLINT(concurrency-mt-unsafe)
  if (directory == nullptr)
    return state.SkipWithError("KINEGRAPH_GRAPH is not set; run this benchmark through graphs.py");
  const auto read_indices = [&](const char* name) {
    const auto values = read_npy(Path(directory) / name);
    return std::vector<Index>(values.begin(), values.end());
  };
  const auto features = read_npy(Path(directory) / "features.npy");
  const auto edge_endpoints = read_indices("edges.npy"), rows = read_indices("rows.npy"),
             labels = read_indices("labels.npy"), sizes = read_indices("sizes.npy");
  Graph graph{get_dimensions(features)[0], {}};
  for (std::size_t i = 0; i < edge_endpoints.size(); i += 2)
    graph.edges.push_back({edge_endpoints[i], edge_endpoints[i + 1]});

  Context context;
  const Shape shape{Clips::equal(context.arena, 1, graph.vertices), 1, get_dimensions(features)[1]};
  const auto x = Activation<float>::borrow(shape, features.data());
  Gcn<float> model(graph, x.channels, sizes[0], sizes[1]);
  initialise(model, Random(1));
  if (state.range(0) == 0) return run_timed_loop(state, [&] { model.forward(x, context); });
  Trainer trainer(model, {.optimiser = "adam"});
  const Batch<float> batch{
      x, [&](const auto& logits) { return cross_entropy_at(logits, rows, labels, context); }};
  run_timed_loop(state, [&] { trainer.step(batch, {0.01}, context); });
}
BENCHMARK(gcn)->ArgName("training")->Arg(0)->Arg(1)->Apply(use_wall_time_microseconds);

}  // namespace
}  // namespace kinegraph::benchmarks
