keyrail_backend_needs(OpenCL CLBlast)

keyrail_add_plugin(opencl api.cpp library_product.cpp opencl_device.cpp plugin.cpp)
target_compile_definitions(keyrail_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(keyrail_opencl PRIVATE keyrail_gpu OpenCL::OpenCL clblast)
