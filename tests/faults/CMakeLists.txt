set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
keyrail_add_plugin(flaky flaky.cpp)
target_compile_definitions(keyrail_flaky PRIVATE KEYRAIL_REFERENCE="$<TARGET_FILE:keyrail_reference>")
target_link_libraries(keyrail_flaky PRIVATE ${CMAKE_DL_LIBS})

keyrail_add_test(faults endurance_test.cpp heap.cpp injection_test.cpp kill_test.cpp)
target_link_libraries(faults_test PRIVATE keyrail_test_support)
set_target_properties(faults_test PROPERTIES ENABLE_EXPORTS ON)  # so that the plugin can ask it
add_dependencies(faults_test keyrail_flaky keyrail_reference)
