find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt REQUIRED)

keyrail_add_layer(core
  SOURCES
    allocator.cpp block_pool.cpp device.cpp dims.cpp dtype.cpp error.cpp generator.cpp pool.cpp
    scalar.cpp pending_work.cpp storage.cpp suggest.cpp tensor_impl.cpp
  ABOVE keyrail::sdk fmt::fmt
  USES Boost::headers)
keyrail_optimize_fully(keyrail_layer_core)
