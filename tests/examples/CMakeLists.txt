find_package(ZLIB REQUIRED)

keyrail_add_test(examples autograd_test.cpp fashion_mnist_test.cpp)
target_link_libraries(examples_test PRIVATE ZLIB::ZLIB)
target_compile_definitions(examples_test PRIVATE EXAMPLES="$<TARGET_FILE_DIR:fashion_mnist>")
add_dependencies(examples_test custom_operator fashion_mnist gpt per_sample_gradients pinn)
