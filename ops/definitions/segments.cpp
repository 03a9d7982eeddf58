// Reductions of consecutive stretches of one dimension.
#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// By the names of `scatter_reduce`, except that a mean is summed.
std::string_view combiner_for(std::string_view reduce) {
  if (reduce == "sum" || reduce == "mean") return "sum";
  if (reduce == "max" || reduce == "amax") return "amax";
  if (reduce == "min" || reduce == "amin") return "amin";
  check(reduce == "prod", "'reduce' must be 'sum', 'prod', 'mean', 'max' or 'min', not '{}'",
        reduce);
  return reduce;
}

/// Where each segment starts, and then where the last one ends.
Tensor bounds_of(const Tensor& data, const Tensor& lengths, const Tensor& offsets, int64_t axis,
                 bool unsafe) {
  check(lengths.defined() || offsets.defined(), "needs 'lengths' or 'offsets'");
  const Tensor& given = offsets.defined() ? offsets : lengths;
  check<TypeError>(given.dtype() == int64 || given.dtype() == int32,
                   "the segments must be int64 or int32, not {}", given.dtype());
  check(given.dim() == axis + 1 && given.sizes().first(axis) == data.sizes().first(axis),
        "segments of shape {} do not fit dimension {} of the shape {}", given.sizes(), axis,
        data.sizes());
  if (offsets.defined()) {
    check(offsets.size(-1) > 0, "needs at least one offset");
    return offsets.to(int64);
  }
  Tensor bounds = constant_pad_nd(lengths.to(int64), {1, 0}).cumsum(-1);
  if (!unsafe) _check_segments_cover(bounds.select(-1, -1), data.size(axis));
  return bounds;
}

}  // namespace

Tensor compose_segment_reduce(const Tensor& data, std::string_view reduce, const Tensor& lengths,
                              const Tensor& indices, const Tensor& offsets, int64_t axis,
                              bool unsafe, std::optional<Scalar> initial) {
  check_floating(data);
  check(!indices.defined(), "takes 'lengths' or 'offsets', not 'indices'");
  const std::string_view combiner = combiner_for(reduce);
  axis = data.existing_dim(axis);
  const int64_t size = data.size(axis);
  const Tensor bounds = bounds_of(data, lengths, offsets, axis, unsafe);
  const int64_t count = bounds.size(-1) - 1;
  const auto for_data = [&](const Tensor& x) {
    return x.view(join(x.sizes(), Dims(data.dim() - x.dim(), 1)));
  };
  const Tensor counts =
      for_data(_segment_lengths(bounds.narrow(-1, 0, count), bounds.narrow(-1, 1, count), size));

  // An element's slot is the number of bounds up to it. The first and last slots are dropped.
  const Tensor marks = bounds.new_zeros(join(bounds.sizes().drop_last(1), size + 1));
  marks.scatter_add_(-1, bounds.clamp(0, size),
                     ones({}, int64, data.device()).expand(bounds.sizes()));
  const Tensor slots = for_data(marks.narrow(-1, 0, size).cumsum(-1)).expand(data.sizes());
  Dims sizes = data.sizes();
  sizes[axis] = count + 2;
  const DType dtype = widened(data.dtype());
  const Tensor totals = full(sizes, initial.value_or(identity_of(combiner_named(combiner), dtype)),
                             dtype, data.device());
  Tensor result = totals.scatter_reduce_(axis, slots, widen(data), combiner)
                      .narrow(axis, 1, count)
                      .contiguous();
  if (reduce == "mean") result = result / (initial ? counts.clamp_min(1) : counts);
  return result.to(data.dtype());
}

}  // namespace keyrail
