keyrail_add_test(codegen table_test.cpp)
target_compile_definitions(codegen_test PRIVATE KEYRAIL_CODEGEN="$<TARGET_FILE:keyrail-codegen>")
add_dependencies(codegen_test keyrail-codegen)
