find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

add_executable(keyrail_cli main.cpp devices.cpp operators.cpp)
set_target_properties(keyrail_cli PROPERTIES OUTPUT_NAME keyrail)
target_compile_definitions(keyrail_cli PRIVATE KEYRAIL_VERSION="${PROJECT_VERSION}")
target_link_libraries(keyrail_cli PRIVATE keyrail_conform CLI11::CLI11 fmt::fmt)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimize
