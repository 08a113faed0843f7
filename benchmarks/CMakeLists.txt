set(BENCHMARK_ENABLE_TESTING OFF)
kinegraph_find_dependency(benchmark benchmark::benchmark)

add_executable(kinegraph_benchmarks graph.cpp network.cpp pipeline.cpp)
set_target_properties(kinegraph_benchmarks PROPERTIES UNITY_BUILD ON)
target_link_libraries(kinegraph_benchmarks PRIVATE kinegraph::compiled kinegraph_warnings benchmark::benchmark_main)
