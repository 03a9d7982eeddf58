keyrail_add_test(autograd backward_test.cpp debugging_test.cpp extension_test.cpp forward_test.cpp
  in_place_test.cpp lifetime_test.cpp singular_test.cpp transforms_test.cpp)
target_link_libraries(autograd_test PRIVATE keyrail_test_support)
set_source_files_properties(debugging_test.cpp PROPERTIES COMPILE_OPTIONS -g SKIP_PRECOMPILE_HEADERS ON)
