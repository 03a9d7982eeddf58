find_package(ZLIB REQUIRED)

keyrail_add_test(examples fashion_mnist_test.cpp)
target_link_libraries(examples_test PRIVATE ZLIB::ZLIB)
target_compile_definitions(examples_test PRIVATE FASHION_MNIST="$<TARGET_FILE:fashion_mnist>")
add_dependencies(examples_test fashion_mnist)
