find_package(Vulkan REQUIRED)

keyrail_add_test(vulkan device_test.cpp driver.cpp math_test.cpp process_test.cpp queue_test.cpp)
target_include_directories(vulkan_test PRIVATE ${PROJECT_SOURCE_DIR}/backends)
target_compile_options(vulkan_test PRIVATE -Wno-missing-field-initializers)
target_compile_definitions(vulkan_test PRIVATE KEYRAIL_COMMAND="$<TARGET_FILE:keyrail_cli>")
target_link_libraries(vulkan_test PRIVATE keyrail_test_support Vulkan::Vulkan ${CMAKE_DL_LIBS})
set_target_properties(vulkan_test PROPERTIES ENABLE_EXPORTS ON)  # so that the plugin calls driver.cpp
add_dependencies(vulkan_test keyrail_cli keyrail_reference keyrail_vulkan)

add_test(NAME conform.vulkan COMMAND keyrail_cli conform vulkan --strict
  --filter "*.values_float32:add_Tensor.*:sum_dim_IntList.*:sort.*:runtime.*:pitfall.*")

# A software renderer would not choose the group size of GPUs.
add_test(NAME conform.vulkan.large_groups COMMAND keyrail_cli conform vulkan --strict
  --filter "sum_*_float32:*mm.values_*32:conv*.gradients_*:*softmax.gradients_*:*_norm*.gradients_*:pitfall.*")
set_tests_properties(conform.vulkan.large_groups PROPERTIES
  ENVIRONMENT KEYRAIL_CONFIG=${CMAKE_CURRENT_SOURCE_DIR}/large_groups.toml)

# A measurement, not a test.
find_program(KEYRAIL_GLSLANG glslangValidator REQUIRED)
add_custom_command(OUTPUT bare_add.h DEPENDS bare_add.comp VERBATIM
  COMMAND ${KEYRAIL_GLSLANG} --quiet --target-env vulkan1.2 --vn kBareAdd -o bare_add.h
          ${CMAKE_CURRENT_SOURCE_DIR}/bare_add.comp)
add_executable(vulkan_queue_cost queue_cost.cpp bare_add.h)
target_include_directories(vulkan_queue_cost PRIVATE
  ${PROJECT_SOURCE_DIR}/backends ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(vulkan_queue_cost PRIVATE -Wno-missing-field-initializers)
target_link_libraries(vulkan_queue_cost PRIVATE keyrail::keyrail Vulkan::Vulkan)
set_target_properties(vulkan_queue_cost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(vulkan_queue_cost keyrail_vulkan)
