#include <set>

#include "support.hpp"

TEST_CASE("live buffers never overlap, for any deallocation order") {
  Arena arena;
  Random random(1);
  std::vector<std::pair<Buffer<int>, int>> live_buffers;
  for (int step = 0; step < 2000; ++step) {
    if (live_buffers.size() < 40 && random.bernoulli(0.55)) {
      auto buffer = arena.allocate<int>(random.uniform_index(3000));
      CHECK(reinterpret_cast<std::uintptr_t>(buffer.data()) % 64 == 0);
      std::ranges::fill(buffer.span(), step);
      live_buffers.emplace_back(buffer, step);
    } else if (!live_buffers.empty()) {
      const auto released = live_buffers.begin() + random.uniform_index(std::ssize(live_buffers));
      const auto values = released->first.span();
      REQUIRE(std::ranges::count(values, released->second) == std::ssize(values));
      live_buffers.erase(released);
    }
  }
}

TEST_CASE("an arena reuses memory, grows on demand, and may be destroyed before its buffers") {
  Buffer<char> outliving_buffer;
  {
    Arena arena;
    const char* first = arena.allocate<char>(100).data();
    CHECK(arena.allocate<char>(100).data() == first);
    const Index initial_capacity = arena.capacity();
    outliving_buffer = arena.allocate<char>(initial_capacity + 1);
    CHECK(arena.capacity() > 2 * initial_capacity);
  }
  outliving_buffer[0] = 'a';
  CHECK(outliving_buffer.unique());
}

TEST_CASE("reuse returns its argument only if the buffer is unshared") {
  Context context;
  const auto x = random_input<float>(context, {3}, 2, 2);
  CHECK(context.reuse(x).data() == x.data());
  const auto borrowed = Activation<float>::borrow(x, x.data());
  CHECK(context.reuse(borrowed).data() != x.data());
  const auto copy = x;  // NOLINT(performance-unnecessary-copy-initialization)
  CHECK(context.reuse(copy).data() != x.data());
}

TEST_CASE("parallel loops visit each index once, and rethrow the exception of the lowest index") {
  for (const int threads : {1, 2, 7}) {
    std::vector<int> visit_counts(101);
    parallel_for(threads, 101, 1 << 20, [&](Index i) { ++visit_counts[i]; });
    CHECK(std::ranges::count(visit_counts, 1) == 101);
    CHECK(capture_error_message([&] {
            parallel_for(threads, 101, 1 << 20, [](Index i) { require(i < 30, "at {}", i); });
          }) == "at 30");
  }
}

TEST_CASE("random streams depend only on their keys, and have the expected mean and variance") {
  CHECK(Random(0).next_bits() == 0xe220a8397b1dcdaf);  // SplitMix64's first output
  std::set<std::uint64_t> first_outputs;
  for (int a = 0; a < 30; ++a) {
    for (int b = 0; b < 30; ++b) first_outputs.insert(Random(5).fork(a).fork(b).next_bits());
  }
  CHECK(first_outputs.size() == 900);
  Random random(3);
  double sum = 0, sum_of_squares = 0;
  for (const double value : make_random_values<double>(20'000, random)) {
    sum += value;
    sum_of_squares += value * value;
  }
  CHECK(std::abs(sum / 20'000) < 0.03);
  CHECK(std::abs(sum_of_squares / 20'000 - 1) < 0.03);
}
