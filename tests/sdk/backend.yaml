backend: extended
cpp_namespace: scaffold_backend
class_name: Kernels

supported:
  - relu
  - >-
    echo(Tensor self, Tensor? other, int count, int[] list, float? real, bool flag, str text,
    ScalarType dtype, Scalar number) -> (Tensor numbers, Tensor turned)

autograd:
  - scaled_cube(Tensor self, Scalar factor=1) -> Tensor: [self]
  - floor: []
  - exp
