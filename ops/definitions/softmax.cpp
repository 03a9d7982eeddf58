#include "generated/definitions.hpp"

namespace keyrail {
namespace {

DType softmax_dtype(const TensorHandle& self, bool half_to_float) {
  return half_to_float ? widened(self.dtype()) : self.dtype();
}

/// At most 0, so that `exp` cannot overflow.
Tensor below_maximum(const Tensor& self, int64_t dim) {
  const Tensor x = widen(self);
  return x.numel() == 0 ? x : x.contiguous() - x.amax(dim, true);
}

}  // namespace

void shape_of_softmax(Lowering& lowering, const Place& self, int64_t dim, bool half_to_float) {
  check_floating(self);
  wrap_dim(dim, self.dim());
  lowering.add_output(self.sizes(), softmax_dtype(self, half_to_float));
}

void shape_of_softmax_backward(Lowering& lowering, const Place& grad_output, const Place& output,
                               int64_t dim, DType input_dtype) {
  check_floating(output);
  check_tensor(grad_output, "grad_output", output.sizes(), output.dtype());
  wrap_dim(dim, output.dim());
  lowering.add_output(output.sizes(), input_dtype);
}

Tensor compose_softmax(const Tensor& self, int64_t dim, bool half_to_float) {
  const Tensor weights = below_maximum(self, dim).exp();
  return weights.div_(weights.sum(dim, true)).to(softmax_dtype(self, half_to_float));
}

Tensor compose_log_softmax(const Tensor& self, int64_t dim, bool half_to_float) {
  const Tensor x = below_maximum(self, dim);
  return (x - x.exp().sum(dim, true).log()).to(softmax_dtype(self, half_to_float));
}

}  // namespace keyrail
