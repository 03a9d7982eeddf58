# What holds for both GPU backends, and the OpenCL backend's own checks.
keyrail_add_test(gpu backend_test.cpp)
target_link_libraries(gpu_test PRIVATE keyrail_test_support)
target_compile_definitions(gpu_test PRIVATE
  KEYRAIL_COMMAND="$<TARGET_FILE:keyrail_cli>" KEYRAIL_BENCH="$<TARGET_FILE:keyrail-bench>"
  KEYRAIL_PLUGINS="${KEYRAIL_PLUGIN_OUTPUT_DIRECTORY}")
add_dependencies(gpu_test keyrail_cli keyrail-bench keyrail_opencl keyrail_vulkan)

# A software driver takes a fifth of a second per kernel, so these are one case of each kind.
set(cases
  runtime.* add_Tensor.values_* floor_divide.values_int64 rand.values_float32
  sum_dim_IntList.values_float32 amax.values_int8 linear.values_float32 gather.values_bool
  scatter_add.values_float32 cumsum.values_float32 sort.values_float32 _softmax.gradients_float32
  _layer_norm_forward.gradients_float32 _batch_norm_forward.gradients_float32
  _max_pool_forward.gradients_float32 conv1d.gradients_float32)
list(JOIN cases ":" filter)
add_test(NAME conform.opencl COMMAND keyrail_cli conform opencl --strict --filter "${filter}:pitfall.*")

# Oclgrind interprets kernels, and reports races and accesses out of bounds.
list(POP_FRONT cases)
list(JOIN cases ":" filter)
add_test(NAME conform.opencl.oclgrind
  COMMAND oclgrind --data-races --uniform-writes $<TARGET_FILE:keyrail_cli> conform opencl --strict
    --filter "${filter}-add_Tensor.*:linear.*")
set_tests_properties(conform.opencl.oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "Kernel: ")
