// A separate executable, since it replaces operator new in order to count the calls.

#include <atomic>
#include <cstdlib>

#include "kinegraph/infer/network.hpp"

#include "support.hpp"

namespace {
std::atomic<Index> allocations = 0;
}

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

TEST_CASE("after its first pass, a network allocates nothing") {
  for (const std::string& name : BuiltInModels::names()) {
    for (const Precision precision : {Precision::fp32, Precision::int8}) {
      BuiltInModels::select(name, [&]<class M>(std::type_identity<M>) {
        const Description description{name, Json::object(), slr52(), {}, 2, make_numbered_labels(10)};
        const Index initial_count = allocations;
        M model = build_model<M>(description);
        prepare(model, {.precision = precision});
        const Network network(std::move(model), description);
        Context context;
        const auto x = random_input<float>(context, {50, 3, 240}, 52, 2);
        network.run(x, context, [](Index, auto) {});
        const Index count_before = allocations, capacity = context.arena.capacity();
        network.run(x, context, [](Index, auto) {});
        const Index count_after = allocations;
        CHECK(count_before > initial_count);
        CHECK_MESSAGE(count_after == count_before, name);
        CHECK(context.arena.capacity() == capacity);
      });
    }
  }
}
