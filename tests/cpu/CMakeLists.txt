keyrail_add_test(cpu
  arrays.cpp
  attention_test.cpp
  harness.cpp
  indexing_test.cpp
  map_test.cpp
  matmul_test.cpp
  native.cpp
  normalization_test.cpp
  opcode_test.cpp
  process_test.cpp
  reduce_test.cpp
  reference.cpp
  sdk_test.cpp
  window_test.cpp)
target_link_libraries(cpu_test PRIVATE keyrail::sdk ${CMAKE_DL_LIBS})
target_compile_definitions(cpu_test PRIVATE
  KEYRAIL_CPU_PLUGIN="$<TARGET_FILE:keyrail_cpu>"
  KEYRAIL_CPU_TEST_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(cpu_test keyrail_cpu)
# The scalar loops that give the expected values are most of the running time.
set_source_files_properties(arrays.cpp reference.cpp window_test.cpp
  PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
