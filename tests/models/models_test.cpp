#include <barrier>
#include <set>
#include <thread>

#include "kinegraph/loss/ctc.hpp"
#include "kinegraph/models/all_models.hpp"
#include "kinegraph/train/trainer.hpp"
#include "layers/checks.hpp"

namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const Interface kSmallInterface{make_small_graph(), 2, 5};

TwoStreamsConfig<SlrNetConfig> make_small_slr_net_config() {
  return {{.widths = {4, 8}, .scales = 2, .window_scales = 2}};
}

CslrConfig make_small_cslr_config() { return {{.width = 8, .layers = 1, .heads = 2}, 6, 8, 4, 3}; }

ContinuousConfig make_small_default_config() {
  ContinuousConfig config;
  config.joint_width = 4;
  config.width = 8;
  return config;
}

/// Checks that logits are bit-identical for a clip alone or in a batch, for any thread count, and for
/// concurrent callers.
template <class M>
void check_batch_invariance(M model, Index joints = 7, Precision precision = Precision::fp32) {
  randomise_parameters(model);
  prepare(model, {.precision = precision});
  const M& shared_model = model;
  Context context{3};
  const auto batch = random_input<float>(context, {31, 1, 140, 7, 20}, joints, 2);
  const auto batched_logits = shared_model.forward(batch, context);
  std::vector<std::vector<float>> single_clip_logits(5);
  std::vector<std::thread> threads;
  threads.reserve(5);
  for (Index clip = 0; clip < 5; ++clip) {
    threads.emplace_back([&, clip] {
      Context thread_context{1};
      const Shape shape{Clips::equal(thread_context.arena, 1, batch.clips[clip].size()), joints, 2};
      single_clip_logits[clip] = copy_to_vector(
          shared_model
              .forward(Activation<float>::borrow(shape, batch.frame(batch.clips[clip].begin)), thread_context)
              .values());
    });
  }
  for (Index clip = 0; clip < 5; ++clip) {
    threads[clip].join();
    CHECK(single_clip_logits[clip] == std::vector(batched_logits.frame(batched_logits.clips[clip].begin),
                                                  batched_logits.frame(batched_logits.clips[clip].end)));
  }
}

}  // namespace

TEST_CASE("gradients: SLR-Net, complete and with each component disabled") {
  std::set<Index> parameter_counts;
  for (bool SlrNetConfig::* flag : std::initializer_list<bool SlrNetConfig::*>{
           nullptr, &SlrNetConfig::msa_atcn, &SlrNetConfig::mssta, &SlrNetConfig::ms_att,
           &SlrNetConfig::t_att, &SlrNetConfig::st_att}) {
    SlrNetConfig config = make_small_slr_net_config();
    if (flag) config.*flag = false;
    check_layer([&]<class T>(T) { return SlrNet<T>(kSmallInterface, config); }, 7, 2);
    parameter_counts.insert(count_parameters(SlrNet<float>(kSmallInterface, config)));
  }
  CHECK(parameter_counts.size() == 6);
}

TEST_CASE("gradients: two streams, and each alone") {
  for (const int streams : {1, 2, 3}) {
    auto config = make_small_slr_net_config();
    config.joints = streams != 2;
    config.bones = streams != 1;
    check_layer([&]<class T>(T) { return TwoStreamSlrNet<T>(kSmallInterface, config); }, 7, 2);
  }
}

TEST_CASE("gradients: the continuous paper's model and its ablations") {
  std::vector configs(4, make_small_cslr_config());
  configs[1].window = configs[1].stride = 1;
  configs[2].scales = 1;
  configs[3].stan = false;
  for (const auto& config : configs) {
    check_layer([&]<class T>(T) { return Cslr<T>(kSmallInterface, config); }, 7, 2, {25, 3, 12});
  }
}

TEST_CASE("gradients: the baselines") {
  const BaselineConfig config{.widths = {7, 7, 12}};
  check_layer([&]<class T>(T) { return StGcn<T>(kSmallInterface, config); }, 7, 2);
  check_layer([&]<class T>(T) { return StGcnPlusPlus<T>(kSmallInterface, config); }, 7, 2);
  check_layer([&]<class T>(T) { return TwoStreamAgcn<T>(kSmallInterface, {config}); }, 7, 2);
}

TEST_CASE("gradients: the default models") {
  check_layer([]<class T>(T) { return Isolated<T>(kSmallInterface, make_small_default_config()); }, 7, 2,
              {25, 3, 12});
  check_layer([]<class T>(T) { return Continuous<T>(kSmallInterface, make_small_default_config()); }, 7, 2,
              {25, 3, 12});
}

TEST_CASE("a clip's logits depend on neither its batch nor the thread count") {
  for_each_isa([] {
    check_batch_invariance(SlrNet<float>({slr52().graph, 2, 9}, {.widths = {24, 48, 60}}), 52);
    check_batch_invariance(TwoStreamSlrNet<float>(kSmallInterface, make_small_slr_net_config()));
    check_batch_invariance(Cslr<float>(kSmallInterface, make_small_cslr_config()));
    check_batch_invariance(TwoStreamAgcn<float>(kSmallInterface, {{.widths = {8, 16}}}));
    check_batch_invariance(StGcnPlusPlus<float>(kSmallInterface, {.widths = {8, 16}}));
    check_batch_invariance(Isolated<float>(kSmallInterface));
    check_batch_invariance(Continuous<float>(kSmallInterface));
    check_batch_invariance(Continuous<float>(kSmallInterface), 7, Precision::int8);
  });
}

TEST_CASE("a sentence model's output length equals steps_for") {
  Cslr<float> cslr(kSmallInterface, make_small_cslr_config());
  Continuous<float> continuous(kSmallInterface, make_small_default_config());
  initialise(cslr, Random(1));
  initialise(continuous, Random(1));
  Context context;
  for (Index frames = 1; frames < 30; ++frames) {
    const auto x = random_input<float>(context, {frames}, 7, 2);
    CHECK(cslr.forward(x, context).frames() == cslr.steps_for(frames));
    CHECK(cslr.steps_for(frames) == (frames < 8 ? 1 : (frames - 8) / 4 + 1));
    CHECK(continuous.forward(x, context).frames() == continuous.steps_for(frames));
  }
}

TEST_CASE("int8 logits are close to fp32's" *
          doctest::skip(kernels::select_integer_kernel() == kernels::IntegerKernel::none)) {
  const auto check_int8_error = [](auto model) {
    randomise_parameters(model);
    Context context;
    const auto x = random_input<float>(context, {40, 9}, 7, 2);
    const auto fp32_logits = copy_to_vector(model.forward(x, context).values());
    prepare(model, {.precision = Precision::int8});
    const double error = compute_relative_error(model.forward(x, context).values(), fp32_logits);
    CHECK(error > 1e-5);
    CHECK(error < 0.03);
  };
  check_int8_error(SlrNet<float>(kSmallInterface, {.widths = {48, 96}}));
  check_int8_error(Cslr<float>(kSmallInterface, {{.width = 64}}));
  check_int8_error(Isolated<float>(kSmallInterface));
}

namespace {

/// A `Team` whose two ranks are threads.
struct ThreadTeam final : Team {
  struct SharedState {
    std::barrier<> barrier{2};
    std::array<std::vector<double>, 2> values{};
  };
  SharedState& shared_state;
  ThreadTeam(SharedState& state, Index own_rank) : shared_state(state) {
    rank = own_rank;
    size = 2;
  }

 private:
  void all_reduce_sum(std::span<float> /*values*/) override { FAIL("this model is in double"); }
  void all_reduce_sum(std::span<double> values) override {
    shared_state.values[rank].assign_range(values);
    shared_state.barrier.arrive_and_wait();
    std::ranges::transform(shared_state.values[0], shared_state.values[1], values.begin(), std::plus<>());
    shared_state.barrier.arrive_and_wait();
  }
};

struct NoiseTask {
  static Index size() { return 11; }
  static Batch<double> batch(std::span<const Index> examples, Random random, Context& context) {
    const Clips clips(context.arena, std::ssize(examples), [&](Index i) { return 9 + examples[i]; });
    const auto x = context.make<double>({clips, 7, 2});
    std::vector<Labelling> targets;
    for (Index i = 0; i < clips.count(); ++i) {
      Random example_random = random.fork(examples[i]);
      std::generate(x.frame(clips[i].begin), x.frame(clips[i].end), [&] { return example_random.normal(); });
      targets.push_back({1 + examples[i] % 2});
    }
    return {x, [targets, &context](const Activation<double>& y) -> Loss<double> {
              return ctc(y, targets, context);
            }};
  }
};

}  // namespace

TEST_CASE("training on two ranks matches one rank, with uneven shards, dropout and batch norm") {
  const auto train_parameters = [](Team* team) {
    Continuous<double> model(kSmallInterface, make_small_default_config());
    initialise(model, Random(1));
    Trainer trainer(model,
                    {.epochs = 3, .batch = 4, .optimiser = "sgd", .learning_rate = 0.05, .clip_norm = 1});
    Context context{.threads = 1, .team = team};
    trainer.run(NoiseTask{}, context);
    std::vector<double> parameter_values;
    for (const auto* parameter : collect_parameters(trainer.model))
      parameter_values.append_range(as_span(parameter->value));
    return parameter_values;
  };
  ThreadTeam::SharedState shared_state;
  ThreadTeam rank0(shared_state, 0), rank1(shared_state, 1);
  std::vector<double> rank1_parameters;
  std::thread rank1_thread([&] { rank1_parameters = train_parameters(&rank1); });
  const auto rank0_parameters = train_parameters(&rank0);
  rank1_thread.join();
  CHECK(rank0_parameters == rank1_parameters);
  CHECK(compute_relative_error(rank0_parameters, train_parameters(nullptr)) < 1e-12);
}
