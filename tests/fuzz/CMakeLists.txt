# scripts/fuzz links these with libFuzzer. Compiling them here keeps them in step with the library.
add_library(fuzz_targets OBJECT dataset.cpp entry.cpp safetensors.cpp schema.cpp)
target_link_libraries(fuzz_targets PRIVATE keyrail::keyrail)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(fuzz_targets PRIVATE -O0)
