keyrail_add_test(autograd backward_test.cpp in_place_test.cpp lifetime_test.cpp
  singular_test.cpp)
target_link_libraries(autograd_test PRIVATE keyrail_test_support)
