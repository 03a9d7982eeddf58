// Distinct elements or slices: the first of each run of equal ones, after sorting or as they are.
#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// Marks the first item along the last dimension of `sizes`, and each that differs from the one
/// before. `compare(flags, count)` writes that of the `count` after the first.
Tensor mark_starts(IntList sizes, Device device, auto compare) {
  Tensor starts = empty(sizes, bool_, device);
  if (starts.numel() == 0) return starts;
  starts.select(-1, 0).fill_(true);
  compare(starts.narrow(-1, 1, sizes.back() - 1), sizes.back() - 1);
  return starts;
}

/// The run that each item belongs to.
Tensor run_numbers(const Tensor& starts) { return starts.cumsum(0).sub_(1); }

/// Undoes a sort, if there was one.
Tensor unsorted(const Tensor& x, const Tensor& order) {
  return order.defined() ? empty_like(x).scatter_(0, order, x) : x;
}

Tensor run_lengths(const Tensor& positions, int64_t total) {
  if (positions.numel() == 0) return empty_like(positions);
  return constant_pad_nd(positions, {-1, 1}, total).sub_(positions);
}

}  // namespace

Tensor compose_run_starts(const Tensor& lines) {
  return mark_starts(lines.sizes(), lines.device(), [&](const Tensor& flags, int64_t count) {
    ne_out(flags, lines.narrow(-1, 1, count), lines.narrow(-1, 0, count));
  });
}

void shape_of_runs(Lowering& lowering, const Place& line, int64_t count, bool with_numbers,
                   bool with_lengths) {
  check(line.dim() == 1 && count <= line.numel() && (count > 0 || line.numel() == 0),
        "the shape {} is no vector of {} runs", line.sizes(), count);
  lowering.add_output(count, line.dtype());
  lowering.add_output(with_numbers ? line.numel() : 1, int64);
  lowering.add_output(with_lengths ? count : 1, int64);
}

Triple compose_runs(const Tensor& line, int64_t count, bool with_numbers, bool with_lengths) {
  const Tensor starts = _run_starts(line);
  const Tensor positions = starts.nonzero_static(count).flatten();
  const auto nothing = [&] { return empty(1, int64, line.device()); };
  return {line.gather(0, positions), with_numbers ? run_numbers(starts) : nothing(),
          with_lengths ? run_lengths(positions, line.numel()) : nothing()};
}

Triple unique_elements(const Tensor& self, bool sorts, bool with_inverse, bool with_counts) {
  Tensor line = self.flatten();
  Tensor order;
  if (sorts) std::tie(line, order) = line.sort();
  const int64_t pairs = line.numel() - 1;
  const int64_t count =
      pairs < 0 ? 0
                : 1 + _count_differences(line.narrow(0, 1, pairs), line.narrow(0, 0, pairs))
                          .item<int64_t>();
  const auto [values, numbers, lengths] = _runs(line, count, with_inverse, with_counts);
  const auto nothing = [&] { return empty(0, int64, self.device()); };
  return {values, with_inverse ? unsorted(numbers, order).view(self.sizes()) : nothing(),
          with_counts ? lengths : nothing()};
}

Triple unique_slices(const Tensor& self, int64_t dim, bool sorts) {
  dim = self.existing_dim(dim);
  const Tensor source = dim == 0 ? self.contiguous() : self;  // whose slices are read twice
  const Tensor slices = source.detach().unsqueeze(0).transpose(0, dim + 1);
  const int64_t width = element_count(slices.sizes().drop_first(1));
  check(width > 0, "the slices along dimension {} of the shape {} are empty", dim, self.sizes());
  Tensor rows = slices.reshape({slices.size(0), width}).contiguous();
  const Tensor order = sorts ? _row_order(rows) : Tensor();
  if (sorts) rows = rows.index_select(0, order);
  const Tensor starts =
      mark_starts(rows.size(0), self.device(), [&](const Tensor& flags, int64_t count) {
        flags.copy_((rows.narrow(0, 1, count) != rows.narrow(0, 0, count)).any(1));
      });
  const Tensor positions = starts.nonzero().flatten();
  return {source.index_select(dim, sorts ? order.gather(0, positions) : positions),
          unsorted(run_numbers(starts), order), run_lengths(positions, rows.size(0))};
}

Tensor compose_row_order(const Tensor& rows) {
  Tensor order = arange(rows.size(0), int64, rows.device());
  for (int64_t column = rows.size(1); column-- > 0;)
    order = order.gather(0, rows.select(1, column).gather(0, order).argsort());
  return order;
}

}  // namespace keyrail
