#include <algorithm>

#include "formulas/formulas.hpp"

namespace keyrail::autograd {
namespace {

const Tensor& first_defined(TensorList grads) {
  return *std::ranges::find_if(grads, &Tensor::defined);
}

Tensor or_zeros(const Tensor& grad, const Tensor& model, IntList sizes) {
  return grad.defined() ? grad : model.new_zeros({}).expand(sizes);
}

}  // namespace

Tensor strided_gradient(const Tensor& grad, const Geometry& input, const Geometry& output) {
  const auto end_of = [](const Geometry& g) { return g.offset + extent_of(g.sizes, g.strides); };
  const int64_t start = std::min(input.offset, output.offset);
  const int64_t extent = std::max(end_of(input), end_of(output)) - start;
  const auto show = [&](const Tensor& flat, const Geometry& g) {
    return flat.as_strided(g.sizes, g.strides, g.offset - start);
  };
  const auto gather_at_addresses = [&](const Tensor& values, const Geometry& g) {
    if (!may_overlap_itself(g.sizes, g.strides)) {
      return embed(values, extent, [&](const Tensor& flat) { return show(flat, g); });
    }
    const Tensor addresses = show(arange(extent, int64, grad.device()), g);
    return Tensor(values.new_zeros(extent).index_add_(0, addresses.flatten(), values.flatten()));
  };
  Tensor totals = gather_at_addresses(grad, output);
  if (may_overlap_itself(input.sizes, input.strides)) {  // elements at one address share its total
    totals = totals /
             gather_at_addresses(ones(input.sizes, real_dtype(grad.dtype()), grad.device()), input)
                 .clamp_min(1);
  }
  return show(totals, input);
}

Tensor as_strided_gradient(const Tensor& grad, const Tensor& self, IntList size, IntList stride,
                           std::optional<int64_t> storage_offset) {
  return strided_gradient(grad, self.impl(),
                          {size, stride, storage_offset.value_or(self.storage_offset())});
}

Tensor split_gradient(TensorList grads, IntList sizes, IntList split_sizes, int64_t dim) {
  const Tensor& model = first_defined(grads);
  Dims part_sizes = sizes;
  Tensors parts;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    part_sizes[wrap_dim(dim, std::ssize(sizes))] = split_sizes[i];
    parts.push_back(or_zeros(grads[i], model, part_sizes));
  }
  return cat(parts, dim);
}

Tensor unbind_gradient(TensorList grads, int64_t dim) {
  const Tensor& model = first_defined(grads);
  Tensors parts;
  for (const Tensor& grad : grads) parts.push_back(or_zeros(grad, model, model.sizes()));
  return stack(parts, dim);
}

Tensors cat_gradient(const Tensor& grad, TensorList tensors, int64_t dim) {
  Tensors grads;
  int64_t start = 0;
  for (const Tensor& part : tensors) {
    if (part.dim() == 1 && part.numel() == 0) {
      grads.push_back(grad.new_zeros({0}));
    } else {
      grads.push_back(grad.narrow(dim, start, part.size(dim)));
      start += part.size(dim);
    }
  }
  return grads;
}

Tensors block_diag_gradient(const Tensor& grad, TensorList tensors) {
  Tensors grads;
  Tensor rest = grad;
  for (const Tensor& block : tensors) {
    const int64_t rows = block.dim() == 2 ? block.size(0) : 1;
    const int64_t columns = block.dim() > 0 ? block.size(-1) : 1;
    grads.push_back(rest.narrow(0, 0, rows).narrow(1, 0, columns).view(block.sizes()));
    rest = rest.slice(0, rows).slice(1, columns);
  }
  return grads;
}

Tensor unfold_gradient(const Tensor& grad, IntList sizes, int64_t dim, int64_t step) {
  if (sizes.empty()) return grad.sum();
  dim = wrap_dim(dim, std::ssize(sizes));
  const int64_t size = grad.size(-1);
  if (step >= size)
    return embed(grad, sizes, [&](const Tensor& whole) { return whole.unfold(dim, size, step); });
  const Tensor positions = arange(sizes[dim], int64, grad.device()).unfold(0, size, step);
  const Tensor windows = grad.unsqueeze(dim + 1).transpose(dim + 1, -1).squeeze(-1);
  const DType dtype = widened(grad.dtype());
  return grad.new_zeros(sizes, dtype)
      .index_add_(dim, positions.flatten(), windows.flatten(dim, dim + 1).to(dtype));
}

Tensor glu_gradient(const Tensor& grad, const Tensor& self, int64_t dim, bool is_recorded) {
  const Tensors halves = self.chunk(2, dim);
  if (is_recorded) {
    const Tensor value_grad = grad * halves[1].sigmoid();
    return cat({value_grad, halves[0] * value_grad * (-halves[1]).sigmoid()}, dim);
  }
  Tensor whole = empty_like(self);
  const Tensors grads = whole.chunk(2, dim);
  _gated_out(grads[0], grad, halves[1]);
  _gate_slope_out(grads[1], halves[0], halves[1], grads[0]);
  return whole;
}

Dims inverse_permutation(IntList dims) {
  Dims inverse = dims;
  for (int64_t i = 0; i < std::ssize(dims); ++i) inverse[wrap_dim(dims[i], std::ssize(dims))] = i;
  return inverse;
}

Dims negated(IntList values) {
  Dims result;
  for (const int64_t value : values) result.push_back(-value);
  return result;
}

Tensor as_rows(const Tensor& x) {
  return x.dim() == 2 ? x : x.reshape({element_count(x.sizes().drop_last(1)), x.size(-1)});
}

Tensor right_factor_gradient(const Tensor& grad, const Tensor& left, IntList right_strides) {
  return right_strides[0] < right_strides[1] ? grad.t().mm(left).t() : left.t().mm(grad);
}

}  // namespace keyrail::autograd
