#include <bit>

#include "generated/definitions.hpp"

namespace keyrail {
namespace {

bool searches_right(bool right, std::optional<std::string_view> side) {
  if (!side) return right;
  check(*side == "left" || *side == "right", "'side' must be 'left' or 'right', not '{}'", *side);
  check(!right || *side == "right", "'side' is 'left', yet 'right' is true");
  return *side == "right";
}

}  // namespace

Tensor compose_nonzero(const Tensor& self, int64_t size, int64_t fill_value) {
  Tensor coordinates = full({size, self.dim()}, fill_value, int64, self.device());
  if (self.numel() == 0) return coordinates;
  // The k-th lies where the running count first exceeds k.
  const Tensor counts = self.to(bool_).flatten().cumsum(0);
  Tensor positions = searchsorted(counts, arange(size, int64, self.device()), false, true);
  const Tensor is_found = positions < self.numel();
  for (int64_t d = self.dim(); d-- > 0;) {
    where_out(coordinates.select(1, d), is_found, positions.fmod(self.size(d)), fill_value);
    if (d > 0) positions = positions.div(self.size(d), "trunc");
  }
  return coordinates;
}

Tensor compose_searchsorted(const Tensor& sorted_sequence, const Tensor& self, bool out_int32,
                            bool right, std::optional<std::string_view> side,
                            const Tensor& sorter) {
  const IntList sizes = sorted_sequence.sizes();
  check(sizes.size() == 1 ||
            (!sizes.empty() && self.dim() > 0 && sizes.drop_last(1) == self.sizes().drop_last(1)),
        "cannot search a sequence of shape {} for values of shape {}", sizes, self.sizes());
  check(!out_int32 || sizes.back() <= INT32_MAX, "int32 cannot count to {}", sizes.back());
  check_tensor(sorter, "sorter", sizes, int64);
  const Tensor sorted = sorter.defined() ? sorted_sequence.gather(-1, sorter) : sorted_sequence;
  const DType dtype = promote_types(sorted.dtype(), self.dtype());
  const int64_t rows = element_count(sizes.drop_last(1));
  const int64_t columns = sizes.size() == 1 ? self.numel() : self.size(-1);
  const Tensor found =
      _search_rows(sorted.to(dtype).reshape({rows, sizes.back()}),
                   self.to(dtype).reshape({rows, columns}), searches_right(right, side));
  return found.view(self.sizes()).to(out_int32 ? int32 : int64);
}

void shape_of_search(Lowering& lowering, const Place& sorted, const Place& values, bool /*right*/) {
  check(sorted.dim() == 2 && values.dim() == 2 && sorted.size(0) == values.size(0),
        "the shapes {} and {} are not matrices of one height", sorted.sizes(), values.sizes());
  check_same_dtype(sorted, values);
  lowering.add_output(values.sizes(), int64);
}

Tensor compose_search(const Tensor& sorted, const Tensor& values, bool right) {
  const int64_t length = sorted.size(1);
  Tensor passed = values.new_zeros(values.sizes(), int64);
  for (std::uint64_t leap = std::bit_floor<std::uint64_t>(length); leap > 0; leap /= 2) {
    const Tensor further = (passed + leap).clamp_max_(length);
    const Tensor probe = sorted.gather(1, further - 1);
    passed = right ? where(_sorts_before(values, probe), passed, further)
                   : where(_sorts_before(probe, values), further, passed);
  }
  return passed;
}

}  // namespace keyrail
