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
  check(given.dim() == axis + 1, "segments of shape {} do not fit dimension {} of the shape {}",
        given.sizes(), axis, data.sizes());
  if (offsets.defined()) {
    check(offsets.size(-1) > 0, "needs at least one offset");
    return offsets.to(int64);
  }
  Tensor bounds = constant_pad_nd(lengths.to(int64), {1, 0}).cumsum(-1);
  if (!unsafe) _check_segments_cover(bounds.select(-1, -1), data.size(axis));
  return bounds;
}

/// `x`, with dimensions of size 1 after its own so that it lines up with `data`.
Tensor leading(const Tensor& x, const Tensor& data) {
  return x.view(join(x.sizes(), Dims(data.dim() - x.dim(), 1)));
}

/// The shape of `x` with `size` items in the dimension that `bounds` cuts.
Dims with_items(const TensorHandle& x, const TensorHandle& bounds, int64_t size) {
  const int64_t axis = bounds.dim() - 1;
  check_tensor(bounds, "bounds", bounds.sizes(), int64);
  check(axis >= 0 && axis < x.dim() && bounds.size(axis) > 0 &&
            bounds.sizes().first(axis) == x.sizes().first(axis),
        "segments with bounds of shape {} do not fit the shape {}", bounds.sizes(), x.sizes());
  Dims sizes = x.sizes();
  sizes[axis] = size;
  return sizes;
}

/// For each of `size` items, how many bounds lie up to it. Its segment is one less.
Tensor slots_of(const Tensor& bounds, int64_t size) {
  const Tensor marks = bounds.new_zeros(join(bounds.sizes().drop_last(1), size + 1));
  marks.scatter_add_(-1, bounds.clamp(0, size),
                     ones({}, int64, bounds.device()).expand(bounds.sizes()));
  return marks.narrow(-1, 0, size).cumsum(-1);
}

Tensor joined_with(const Tensor& totals, Scalar initial, std::string_view combiner) {
  if (combiner == "sum") return totals + initial;
  if (combiner == "prod") return totals * initial;
  return totals.masked_fill(combiner == "amax" ? totals < initial : totals > initial, initial);
}

}  // namespace

void shape_of_joined_segments(Lowering& lowering, const Place& data, const Place& bounds,
                              std::string_view reduce) {
  check_floating(data);
  check(reduce == combiner_for(reduce), "'{}' is no combiner", reduce);
  lowering.add_output(with_items(data, bounds, bounds.size(-1) - 1), data.dtype());
}

// Items outside all segments go to a slot at either end.
Tensor compose_join_segments(const Tensor& data, const Tensor& bounds, std::string_view reduce) {
  const int64_t axis = bounds.dim() - 1;
  const int64_t count = bounds.size(-1) - 1;
  const Tensor slots = leading(slots_of(bounds, data.size(axis)), data).expand(data.sizes());
  const Tensor wide = widen(data);
  const Tensor totals =
      full(with_items(data, bounds, count + 2), identity_of(combiner_named(reduce), wide.dtype()),
           wide.dtype(), data.device());
  totals.scatter_reduce_(axis, slots, wide, reduce);
  return _contiguous_copy(totals.narrow(axis, 1, count)).to(data.dtype());
}

void shape_of_spread_segments(Lowering& lowering, const Place& totals, const Place& bounds,
                              int64_t size) {
  check_floating(totals);
  check_shape(totals, "totals", with_items(totals, bounds, bounds.size(-1) - 1));
  lowering.add_output(with_items(totals, bounds, size), totals.dtype());
}

Tensor compose_spread_segments(const Tensor& totals, const Tensor& bounds, int64_t size) {
  const int64_t axis = bounds.dim() - 1;
  const Tensor edge = totals.new_zeros(with_items(totals, bounds, 1));
  const Tensor slots =
      leading(slots_of(bounds, size), totals).expand(with_items(totals, bounds, size));
  return cat({edge, totals, edge}, axis).gather(axis, slots);
}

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
  const Tensor counts = leading(
      _segment_lengths(bounds.narrow(-1, 0, count), bounds.narrow(-1, 1, count), size), data);
  Tensor result = combiner == "sum" ? _sum_segments(widen(data), bounds)
                                    : _join_segments(widen(data), bounds, combiner);
  if (initial) result = joined_with(result, *initial, combiner);
  if (reduce == "mean") result = result / (initial ? counts.clamp_min(1) : counts);
  return result.to(data.dtype());
}

}  // namespace keyrail
