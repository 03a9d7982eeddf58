keyrail_add_test(ops
  elementwise_test.cpp indexing_test.cpp layers_test.cpp rearranging_test.cpp reduction_test.cpp
  distributions_test.cpp order_test.cpp special_test.cpp
  odd_arguments_test.cpp promotion_test.cpp random_test.cpp refusal_test.cpp tensor_test.cpp
  value_test.cpp view_test.cpp vision_and_losses_test.cpp writing_test.cpp)
target_link_libraries(ops_test PRIVATE keyrail_test_support)
add_dependencies(ops_test keyrail_reference)
