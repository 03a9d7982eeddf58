// Windows, rotations and shuffles: the same elements in another order.
#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// In the layout of `model`, so that channels that were last stay last.
Tensor empty_in_layout_of(const Tensor& model, IntList sizes) {
  element_count(sizes);
  const Dims strides =
      model.is_contiguous() ? contiguous_strides(sizes) : strides_like(model.impl(), sizes);
  return allocate(sizes, strides, model.dtype(), model.device());
}

void check_pixel_factor(const Tensor& self, int64_t factor) {
  check(self.dim() >= 3, "takes at least 3 dimensions, not the shape {}", self.sizes());
  check(factor > 0 && factor <= INT32_MAX, "the factor {} is out of range", factor);
}

/// Both show an image as [..., channel, row, column, row in the block, column in the block].
Tensor blocks_in_channels(const Tensor& x, int64_t factor) {
  const Dims sizes = {x.size(-3) / (factor * factor), factor, factor, x.size(-2), x.size(-1)};
  return x.view(join(x.sizes().drop_last(3), sizes)).transpose(-4, -2).transpose(-3, -1);
}

Tensor blocks_in_pixels(const Tensor& x, int64_t factor) {
  const Dims sizes = {x.size(-2) / factor, factor, x.size(-1) / factor, factor};
  return x.view(join(x.sizes().drop_last(2), sizes)).transpose(-3, -2);
}

}  // namespace

Geometry view_unfolded(const Tensor& self, int64_t dimension, int64_t size, int64_t step) {
  dimension = wrap_dim(dimension, self.dim());
  const int64_t length = self.dim() == 0 ? 1 : self.size(dimension);
  check(size >= 0 && size <= length, "a window of {} does not fit a dimension of {}", size, length);
  check(step > 0, "the step must be positive, not {}", step);
  Geometry result = self.impl();
  result.sizes.push_back(size);
  result.strides.push_back(self.dim() == 0 ? 1 : self.stride(dimension));
  if (self.dim() == 0) return result;
  result.sizes[dimension] = (length - size) / step + 1;
  result.strides[dimension] *= std::min(step, length + 1);  // a huge step would overflow
  return result;
}

Tensor compose_rot90(const Tensor& self, int64_t k, IntList dims) {
  check(dims.size() == 2 && self.dim() >= 2, "cannot turn the shape {} in the dimensions {}",
        self.sizes(), dims);
  dim_mask(dims, self.dim());
  const int64_t turns = k & 3;
  if (turns == 0) return _contiguous_copy(self);
  if (turns == 2) return self.flip(dims);
  return self.flip(dims[turns == 1 ? 1 : 0]).transpose(dims[0], dims[1]);
}

Tensor compose_channel_shuffle(const Tensor& self, int64_t groups) {
  check(self.dim() >= 3, "takes at least 3 dimensions, not the shape {}", self.sizes());
  check(groups > 0 && self.size(1) % groups == 0, "{} channels do not make {} groups", self.size(1),
        groups);
  const auto as_table = [&](const Tensor& x, int64_t rows, int64_t columns) {
    return x.view(join({x.size(0), rows, columns}, x.sizes().drop_first(2)));
  };
  const int64_t members = self.size(1) / groups;
  Tensor result = empty_in_layout_of(self, self.sizes());
  as_table(result, members, groups).copy_(as_table(self, groups, members).transpose(1, 2));
  return result;
}

Tensor compose_pixel_shuffle(const Tensor& self, int64_t upscale_factor) {
  const int64_t factor = upscale_factor;
  check_pixel_factor(self, factor);
  check(self.size(-3) % (factor * factor) == 0, "{} channels do not fill blocks of {} by {}",
        self.size(-3), factor, factor);
  const Dims image = {self.size(-3) / (factor * factor), element_count({self.size(-2), factor}),
                      element_count({self.size(-1), factor})};
  Tensor result = empty_in_layout_of(self, join(self.sizes().drop_last(3), image));
  blocks_in_pixels(result, factor).copy_(blocks_in_channels(self, factor));
  return result;
}

Tensor compose_pixel_unshuffle(const Tensor& self, int64_t downscale_factor) {
  const int64_t factor = downscale_factor;
  check_pixel_factor(self, factor);
  check(self.size(-2) % factor == 0 && self.size(-1) % factor == 0,
        "an image of shape {} is not made of blocks of {} by {}", self.sizes().last(2), factor,
        factor);
  const Dims image = {element_count({self.size(-3), factor, factor}), self.size(-2) / factor,
                      self.size(-1) / factor};
  Tensor result = empty_in_layout_of(self, join(self.sizes().drop_last(3), image));
  blocks_in_channels(result, factor).copy_(blocks_in_pixels(self, factor));
  return result;
}

}  // namespace keyrail
