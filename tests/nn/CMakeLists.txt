keyrail_add_test(nn
  checkpoint_test.cpp layers_test.cpp loader_test.cpp module_test.cpp optimizer_test.cpp
  recurrent_test.cpp safetensors_test.cpp schedule_test.cpp spatial_test.cpp)
target_link_libraries(nn_test PRIVATE keyrail_test_support)
