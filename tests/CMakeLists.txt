find_package(GTest REQUIRED)
include(GoogleTest)

# keyrail_add_test(NAME sources...) builds the GoogleTest program NAME_test.
function(keyrail_add_test name)
  add_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE GTest::gmock GTest::gtest_main)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name}_test PRIVATE -O0)  # the library does the work; this builds faster
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(support)
add_subdirectory(plugins)
add_subdirectory(cli)
add_subdirectory(cpu)
add_subdirectory(nn)
add_subdirectory(examples)
add_subdirectory(benchmarks)
add_subdirectory(docs)
add_subdirectory(conform)
