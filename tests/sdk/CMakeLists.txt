add_executable(abi_layout abi_layout.c)
target_link_libraries(abi_layout PRIVATE keyrail::sdk)
set_target_properties(abi_layout PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_test(NAME Abi.KeepsItsLayout COMMAND abi_layout)

# The template of `keyrail new-backend`, with a longer manifest.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
set(template ${PROJECT_SOURCE_DIR}/sdk/template)
set(reference ${PROJECT_SOURCE_DIR}/backends/reference)
keyrail_add_plugin(extended MANIFEST backend.yaml
  kernels.cpp ${template}/plugin.cpp ${template}/relu.cpp
  ${reference}/memory.cpp ${reference}/primitives.cpp ${reference}/program.cpp)
target_include_directories(keyrail_extended PRIVATE ${PROJECT_SOURCE_DIR}/backends)
target_compile_options(keyrail_extended PRIVATE -O0)

keyrail_add_test(sdk extension_test.cpp native_view_test.cpp)
target_link_libraries(sdk_test PRIVATE keyrail_test_support)
add_dependencies(sdk_test keyrail_extended keyrail_reference)
