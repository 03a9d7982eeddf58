set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
set(reference ${PROJECT_SOURCE_DIR}/backends/reference)
keyrail_add_plugin(queued queued.cpp kernel_faults.cpp
  ${reference}/memory.cpp ${reference}/primitives.cpp ${reference}/program.cpp)
target_include_directories(keyrail_queued PRIVATE ${reference})

foreach(backend cpu reference)
  add_test(NAME conform.${backend} COMMAND keyrail_cli conform ${backend} --strict --quick)
endforeach()
add_test(NAME conform.cpu.pitfalls COMMAND keyrail_cli conform cpu --strict --filter "pitfall.*")
add_test(NAME conform.queued COMMAND keyrail_cli conform $<TARGET_FILE:keyrail_queued> --strict --quick)

find_package(nlohmann_json REQUIRED)
keyrail_add_test(conform suite_test.cpp)
target_link_libraries(conform_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(conform_test PRIVATE
  KEYRAIL_COMMAND="$<TARGET_FILE:keyrail_cli>" KEYRAIL_QUEUED="$<TARGET_FILE:keyrail_queued>")
add_dependencies(conform_test keyrail_cli keyrail_queued keyrail_reference)
