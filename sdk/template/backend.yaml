# The build turns this file into <backend_stubs.hpp>, and shows the signature of any function that
# is still to be written. `keyrail ops` lists the operators.
backend: "scaffold"
cpp_namespace: scaffold_backend
class_name: Kernels

# Operators with a native kernel.
supported:
  - relu

# Operators with a native kernel and a derivative of their own.
autograd:
