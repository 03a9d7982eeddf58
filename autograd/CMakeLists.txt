find_package(Boost 1.74 CONFIG REQUIRED)

# libbacktrace reads source lines for anomaly mode. GCC carries it among its own files.
file(GLOB gcc_folders /usr/lib/gcc/*/* /usr/lib64/gcc/*/*)
find_library(KEYRAIL_BACKTRACE_LIBRARY backtrace PATHS ${gcc_folders} REQUIRED)
find_file(KEYRAIL_BACKTRACE_HEADER backtrace.h PATHS ${gcc_folders} PATH_SUFFIXES include REQUIRED)
configure_file(${KEYRAIL_BACKTRACE_HEADER} backtrace/backtrace.h COPYONLY) # apart from GCC's others
add_library(keyrail_backtrace INTERFACE IMPORTED GLOBAL)
target_include_directories(keyrail_backtrace INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/backtrace)
target_link_libraries(keyrail_backtrace INTERFACE ${KEYRAIL_BACKTRACE_LIBRARY} ${CMAKE_DL_LIBS})

keyrail_add_layer(autograd
  SOURCES
    batching/axes.cpp batching/larger_batch.cpp batching/layer.cpp batching/loop.cpp
    batching/vmap.cpp batching/wider_primitive.cpp
    forward/layer.cpp forward/rules.cpp forward/tangents.cpp
    anomaly.cpp checkpoint.cpp function.cpp gradcheck.cpp graphviz.cpp hooks.cpp jacobians.cpp
    pass.cpp saved_tensor.cpp substitution.cpp transforms.cpp
    derivative.cpp views.cpp formulas/factorization.cpp formulas/solving.cpp
    executor.cpp grad_mode.cpp history.cpp leaf.cpp node.cpp operator_node.cpp
    pass_signature.cpp record.cpp schedule.cpp extensions/abi_values.cpp extensions/install.cpp
    formulas/distance.cpp formulas/layout.cpp formulas/normalization.cpp
    formulas/reduction.cpp formulas/scattering.cpp formulas/segments.cpp
    ${KEYRAIL_GENERATED_DERIVATIVES}
  ABOVE keyrail_layer_ops
  USES Boost::headers keyrail_backtrace)
add_dependencies(keyrail_layer_autograd keyrail_generated)
