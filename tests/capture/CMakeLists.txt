keyrail_add_test(capture
  memory_test.cpp planning_test.cpp random_program.cpp random_test.cpp staleness_test.cpp
  threads_test.cpp)
target_link_libraries(capture_test PRIVATE keyrail_test_support)
add_dependencies(capture_test keyrail_opencl keyrail_reference keyrail_vulkan)
