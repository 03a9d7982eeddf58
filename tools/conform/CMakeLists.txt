find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(keyrail_conform STATIC
  bench.cpp crew.cpp guards.cpp report.cpp suite.cpp worker.cpp
  checks/compare.cpp checks/differences.cpp checks/operators.cpp checks/pitfalls.cpp
  checks/runtime.cpp checks/transforms.cpp
  samples/array.cpp samples/differentiation.cpp samples/reader.cpp samples/sample.cpp
  samples/survey.cpp samples/table.cpp)
target_include_directories(keyrail_conform PUBLIC . PRIVATE ${PROJECT_BINARY_DIR}/ops)
target_link_libraries(keyrail_conform
  PUBLIC keyrail::keyrail fmt::fmt
  PRIVATE GTest::gtest nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
target_compile_options(keyrail_conform PRIVATE -O1)  # half the time to build, and as fast
keyrail_precompile(keyrail_conform <fmt/format.h> <random> <gtest/gtest.h>)
add_dependencies(keyrail_conform keyrail_generated)
