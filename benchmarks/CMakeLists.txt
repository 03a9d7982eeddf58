find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

add_executable(keyrail-bench main.cpp calls.cpp sizes.cpp steps.cpp transforms.cpp workloads.cpp)
target_link_libraries(keyrail-bench PRIVATE keyrail::keyrail CLI11::CLI11 fmt::fmt)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimize

add_executable(three_lines three_lines.cpp)
target_link_libraries(three_lines PRIVATE keyrail::keyrail)

if(TARGET keyrail_opencl)
  find_package(OpenCL REQUIRED)
  find_package(CLBlast REQUIRED)
  add_executable(opencl_overhead opencl_overhead.cpp)
  target_compile_definitions(opencl_overhead PRIVATE CL_TARGET_OPENCL_VERSION=120)
  target_link_libraries(opencl_overhead PRIVATE keyrail::keyrail fmt::fmt OpenCL::OpenCL clblast)
endif()
