set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
keyrail_add_plugin(opaque opaque.c)
keyrail_add_plugin(specimen specimen.c)
target_compile_options(keyrail_specimen PRIVATE -Wno-unused-parameter)

# Linking this gives a test the library, the headers here, and the plugins built before it runs.
add_library(keyrail_test_support INTERFACE)
target_link_libraries(keyrail_test_support INTERFACE keyrail::keyrail)
target_compile_definitions(keyrail_test_support INTERFACE
  KEYRAIL_TEST_PLUGINS="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
add_dependencies(keyrail_test_support keyrail_opaque keyrail_specimen)
