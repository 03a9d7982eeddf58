#include "generated/definitions.hpp"

namespace keyrail {

namespace {

void check_part(const TensorHandle& tensor) {
  check<TypeError>(tensor.dtype() == float32 || tensor.dtype() == float64,
                   "takes float32 or float64, not {}", tensor.dtype());
}

}  // namespace

void check_parts(const Lowering& lowering) {
  check_part(lowering.input(0));
  check_same_dtype(lowering.input(0), lowering.input(1));
}

Reinterpreted view_of_parts(const Tensor& self) {
  check<TypeError>(self.is_complex(), "takes complex dtypes, not {}", self.dtype());
  return {geometry_of_parts(self.impl()), real_dtype(self.dtype())};
}

Reinterpreted view_of_pairs(const Tensor& self) {
  check_part(self);
  check(self.dim() > 0 && self.size(-1) == 2, "the shape {} does not end in 2", self.sizes());
  Geometry pairs{self.sizes().drop_last(1), self.strides().drop_last(1), self.storage_offset() / 2};
  bool is_paired = self.stride(-1) == 1 && self.storage_offset() % 2 == 0;
  for (std::size_t d = 0; d < pairs.sizes.size(); ++d) {
    is_paired = is_paired && (pairs.strides[d] % 2 == 0 || pairs.sizes[d] == 1);
    pairs.strides[d] /= 2;
  }
  check(is_paired || self.numel() == 0,
        "with strides {} at offset {} the parts are not side by side at even positions; clone it",
        self.strides(), self.storage_offset());
  return {pairs, complex_dtype(self.dtype())};
}

// One real product does it: each element z of the right factor becomes the two rows z and i z.
Tensor complex_product(const Tensor& left, const Tensor& right) {
  if (4 * left.numel() < right.numel())  // it is cheaper to double the smaller one
    return complex_product(right.transpose(-2, -1), left.transpose(-2, -1))
        .transpose(-2, -1)
        .contiguous();
  const int64_t depth = right.size(-2);
  const int64_t columns = right.size(-1);
  const Tensor rows =
      empty(join(right.sizes().drop_last(1), {2, columns}), right.dtype(), right.device());
  rows.select(-2, 0).copy_(right);
  _times_i_out(rows.select(-2, 1), right);
  const Tensor parts =
      matmul(left.view_as_real().reshape(join(left.sizes().drop_last(1), 2 * depth)),
             rows.view_as_real().view(join(right.sizes().drop_last(2), {2 * depth, 2 * columns})));
  return parts.view(join(parts.sizes().drop_last(1), {columns, 2})).view_as_complex();
}

}  // namespace keyrail
