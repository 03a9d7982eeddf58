keyrail_add_test(benchmarks bench_test.cpp)
target_link_libraries(benchmarks_test PRIVATE keyrail::keyrail)
target_compile_definitions(benchmarks_test PRIVATE KEYRAIL_BENCH="$<TARGET_FILE:keyrail-bench>")
add_dependencies(benchmarks_test keyrail-bench)

add_test(NAME ThreeLines.TakesAGradient COMMAND three_lines)
