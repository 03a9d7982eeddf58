find_package(Boost 1.74 CONFIG REQUIRED)

keyrail_add_layer(autograd
  SOURCES
    executor.cpp grad_mode.cpp history.cpp leaf.cpp node.cpp operator_node.cpp
    pass_signature.cpp record.cpp schedule.cpp extensions/abi_values.cpp extensions/install.cpp
    formulas/distance.cpp formulas/layout.cpp formulas/normalization.cpp
    formulas/reduction.cpp formulas/scattering.cpp
    ${KEYRAIL_GENERATED_DERIVATIVES}
  ABOVE keyrail_layer_ops
  USES Boost::headers)
add_dependencies(keyrail_layer_autograd keyrail_generated)
