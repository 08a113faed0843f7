// The processor's peak FLOP/s, the layers at the sizes of SLR-Net's last stage, and the models.

#include "kinegraph/graph/skeleton.hpp"
#include "kinegraph/models/catalogue.hpp"
#include "support.hpp"

namespace kinegraph::benchmarks {
namespace {

/// Register-only multiply-adds: the upper bound on any kernel's throughput.
void peak_flops(benchmark::State& state) {
  constexpr Index kStepCount = 1 << 20, kAccumulatorCount = 12;
  const int threads = get_default_thread_count();
  std::vector<float> results(threads, 0.5F);
  double lanes = 0;
  kernels::dispatch_isa([&]<class R>(R) { lanes = R::template lanes<float>; });
  run_timed_loop(state, [&] {
    run_parallel_tasks(threads, threads, [&](Index task_index) {
      kernels::dispatch_isa([&]<class R>(R) {
        using Vector = kernels::SimdVector<float, R::template lanes<float>>;
        const Vector factor = results[task_index] * 1e-9F;
        Vector sums[kAccumulatorCount];
#pragma GCC unroll 12
        for (Index i = 0; i < kAccumulatorCount; ++i) sums[i] = static_cast<float>(i);
        for (Index step = 0; step < kStepCount; ++step) {
#pragma GCC unroll 12
          for (auto& sum : sums) sum.add_product(sum, factor);
        }
#pragma GCC unroll 12
        for (const auto& sum : sums) results[task_index] += reduce_sum(sum) * 1e-9F;
      });
    });
  });
  state.counters["flops"] = {2 * lanes * kStepCount * kAccumulatorCount * threads,
                             benchmark::Counter::kIsIterationInvariantRate};
}
BENCHMARK(peak_flops)->Apply(use_wall_time_microseconds);

enum class Pass { fp32, int8, training };

/// The benchmark arguments are the batch size, the frame count and the thread count.
template <Layer L>
void time_layer(benchmark::State& state, L layer, Index joints, Index channels, Pass pass) {
  Context context{static_cast<int>(state.range(2))};
  L grad = layer;
  initialise(layer, Random(1));
  prepare(layer, {.precision = pass == Pass::int8 ? Precision::int8 : Precision::fp32});
  const auto x = testing::random_input<float>(context, std::vector<Index>(state.range(0), state.range(1)),
                                              joints, channels);
  run_timed_loop(state, [&] {
    typename L::Cache cache;
    auto y = layer.forward(x, context, pass == Pass::training ? &cache : nullptr);
    if (pass == Pass::training) layer.backward(std::move(y), context, cache, grad);
  });
}

void register_layer(const std::string& name, const auto& make_layer, Index joints, Index channels,
                    const std::vector<std::int64_t>& frames) {
  for (const auto& entry :
       {std::pair(Pass::fp32, "/fp32"), {Pass::int8, "/int8"}, {Pass::training, "/training"}}) {
    const Pass pass = entry.first;
    const auto run_benchmark = [=](benchmark::State& state) {
      time_layer(state, make_layer(), joints, channels, pass);
    };
    benchmark::RegisterBenchmark((name + entry.second).c_str(), run_benchmark)  // NOLINT(clang-analyzer-*)
        ->ArgNames({"batch", "frames", "threads"})
        ->ArgsProduct({{pass == Pass::training ? 12 : 1}, frames, {1, get_default_thread_count()}})
        ->Apply(use_wall_time_microseconds);
  }
}

bool register_all_layers() {
  const Graph graph = slr52().graph;
  register_layer("linear", [] { return Linear<float>(192, 384); }, 52, 192, {55});
  register_layer("batch_norm", [] { return BatchNorm<float>(384); }, 52, 384, {55});
  register_layer("ms_gcn", [=] { return MultiScaleGcn<float>(graph, 192, 384, 12); }, 52, 192, {110});
  register_layer("ms_att", [] { return MultiScaleAttention<float>(384); }, 52, 384, {110});
  register_layer("temporal_conv", [] { return TemporalConv<float>(384, 384, 9, 2); }, 52, 384, {110});
  register_layer("t_att", [] { return TemporalAttention<float>(384); }, 52, 384, {55});
  register_layer("mssta", [=] { return WindowGcn<float>(graph, 192, 384, 6, {5, 2, 2}); }, 52, 192, {110});
  register_layer("st_att", [] { return SpatiotemporalAttention<float>(384); }, 52, 384, {55});
  register_layer("encoder", [] { return Encoder<float>({}); }, 1, 512, {54});

  register_layer("slrnet", [=] { return SlrNet<float>({graph, 2, 500}); }, 52, 2, {1, 40, 220});
  register_layer("cslr", [=] { return Cslr<float>({graph, 2, 1067}); }, 52, 2, {8, 220});
  register_layer("isolated", [=] { return Isolated<float>({graph, 10, 50}); }, 52, 10, {1, 32});
  register_layer("continuous", [=] { return Continuous<float>({graph, 10, 50}); }, 52, 10, {8, 100});
  return true;
}
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] const bool kRegistered = register_all_layers();

}  // namespace
}  // namespace kinegraph::benchmarks
