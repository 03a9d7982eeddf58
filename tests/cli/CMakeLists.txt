keyrail_add_test(cli devices_test.cpp new_backend_test.cpp stubs_test.cpp)
target_link_libraries(cli_test PRIVATE keyrail_test_support)
target_compile_definitions(cli_test PRIVATE KEYRAIL_COMMAND="$<TARGET_FILE:keyrail_cli>")
add_dependencies(cli_test keyrail_cli)
