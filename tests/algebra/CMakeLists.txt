keyrail_add_test(algebra
  autocast_test.cpp complex_test.cpp fourier_test.cpp matrices_test.cpp)
target_link_libraries(algebra_test PRIVATE keyrail_test_support)
add_dependencies(algebra_test keyrail_reference)
