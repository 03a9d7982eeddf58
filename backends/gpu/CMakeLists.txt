find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

add_library(keyrail_gpu STATIC
  batch_norm.cpp convolution.cpp device.cpp disk_cache.cpp emitter.cpp exit_drain.cpp formula.cpp
  indexing.cpp lines.cpp map.cpp matmul.cpp pass.cpp plan.cpp pooling.cpp product.cpp reduce.cpp
  rows.cpp)
target_include_directories(keyrail_gpu PUBLIC .)
target_link_libraries(keyrail_gpu PUBLIC keyrail::sdk fmt::fmt PRIVATE ZLIB::ZLIB)
target_compile_options(keyrail_gpu PRIVATE -O1)  # it mostly writes text
keyrail_precompile(keyrail_gpu <fmt/core.h>)
set_target_properties(keyrail_gpu PROPERTIES CXX_VISIBILITY_PRESET hidden)
