// A list of paddings has two numbers for each dimension, from the last one backwards.
#include <algorithm>

#include "definitions/window.hpp"

namespace keyrail {
namespace {

struct Range {
  Tensor of(const Tensor& x) const { return x.narrow(dim, start, length); }

  int64_t dim;
  int64_t start;
  int64_t length;
};

/// One dimension, whose own `size` elements get more `before` and `after` them.
struct Margins {
  Margins(IntList pad, int64_t index, int64_t size)
      : dim(-1 - index), before(pad[2 * index]), after(pad[2 * index + 1]), size(size) {}

  Range inside() const { return {dim, before, size}; }
  Range margin(bool is_after) const {
    return is_after ? Range{dim, before + size, after} : Range{dim, 0, before};
  }

  /// The elements of the inside that a margin shows.
  Range shown_in(bool is_after, std::string_view mode) const {
    const int64_t length = mode == "replicate" ? 1 : margin(is_after).length;
    const int64_t skipped = mode == "reflect" ? 1 : 0;
    const bool is_from_end = is_after != (mode == "circular");
    return {dim, is_from_end ? size - skipped - length : skipped, length};
  }

  int64_t dim;
  int64_t before;
  int64_t after;
  int64_t size;
};

/// With a `sign` of -1, the sizes before padding.
Dims padded_sizes(IntList given, IntList pad, int64_t sign = 1) {
  check(pad.size() % 2 == 0 && pad.size() <= 2 * given.size(),
        "{} is not two numbers for each of at most {} dimensions", pad, given.size());
  Dims sizes = given;
  for (std::size_t i = 0; i < pad.size(); ++i) {
    int64_t& size = sizes[sizes.size() - 1 - i / 2];
    check(sign > 0 ? !__builtin_add_overflow(size, pad[i], &size)
                   : !__builtin_sub_overflow(size, pad[i], &size),
          "the padding {} overflows", pad);
  }
  element_count(sizes);
  return sizes;
}

void check_edge_mode(std::string_view mode) {
  check(mode == "reflect" || mode == "replicate" || mode == "circular",
        "the mode is '{}', not constant, reflect, replicate or circular", mode);
}

void check_margins(IntList sizes, IntList pad, std::string_view mode) {
  for (std::size_t i = 0; i < pad.size(); ++i) {
    const int64_t size = sizes[sizes.size() - 1 - i / 2];
    const bool has_no_limit = mode == "constant" || (mode == "replicate" && size > 0);
    check(pad[i] >= 0 && (has_no_limit || pad[i] <= (mode == "reflect" ? size - 1 : size)),
          "the padding {} does not fit the shape {} in the mode '{}'", pad, sizes, mode);
  }
}

Dims positive_part(IntList pad) {
  Dims result = pad;
  for (int64_t& count : result) count = std::max<int64_t>(count, 0);
  return result;
}

/// What the negative numbers leave.
Tensor cropped(Tensor x, IntList pad) {
  for (int64_t i = 0; i < std::ssize(pad); ++i) {
    if (pad[i] >= 0) continue;
    const int64_t dim = -1 - i / 2;
    check(pad[i] >= -x.size(dim), "the padding {} takes away more than there is", pad);
    x = x.narrow(dim, i % 2 == 0 ? -pad[i] : 0, x.size(dim) + pad[i]);
  }
  return x;
}

}  // namespace

void shape_of_pad(Lowering& lowering, const Place& self, IntList pad, std::string_view mode,
                  const Place& value) {
  if (!value.defined() || mode != "constant") check_edge_mode(mode);
  check_tensor(value, "value", {}, self.dtype());
  const Dims sizes = padded_sizes(self.sizes(), pad);
  check_margins(self.sizes(), pad, mode);
  lowering.add_output(sizes, strides_like(self.impl(), sizes), self.dtype());
}

void shape_of_pad_backward(Lowering& lowering, const Place& grad_output, IntList pad,
                           std::string_view mode) {
  check_edge_mode(mode);
  const Dims sizes = padded_sizes(grad_output.sizes(), pad, -1);
  check_margins(sizes, pad, mode);
  lowering.add_output(sizes, strides_like(grad_output.impl(), sizes), grad_output.dtype());
}

// The margins of a later dimension cover the corners of the earlier ones.
Tensor compose_padded(const Tensor& self, IntList pad, std::string_view mode, const Tensor& value) {
  const Dims sizes = padded_sizes(self.sizes(), pad);
  Tensor result = allocate(sizes, strides_like(self.impl(), sizes), self.dtype(), self.device());
  Tensor inside = result;
  for (int64_t i = 0; i < std::ssize(pad) / 2; ++i)
    inside = Margins(pad, i, self.size(-1 - i)).inside().of(inside);
  inside.copy_(self);
  for (int64_t i = 0; i < std::ssize(pad) / 2; ++i) {
    const Margins margins(pad, i, self.size(-1 - i));
    for (const bool is_after : {false, true}) {
      const Tensor margin = margins.margin(is_after).of(result);
      if (margin.numel() == 0) continue;
      if (mode == "constant") {
        margin.copy_(value);
        continue;
      }
      const Tensor shown = margins.shown_in(is_after, mode).of(margins.inside().of(result));
      margin.copy_(mode == "reflect" ? shown.flip(margins.dim) : shown.clone());
    }
  }
  return result;
}

// Only the innermost call copies much: the margins are folded apart from the inside.
Tensor compose_pad_backward(const Tensor& grad_output, IntList pad, std::string_view mode) {
  if (pad.size() < 2) return grad_output.clone();
  const int64_t index = std::ssize(pad) / 2 - 1;
  const Margins margins(pad, index,
                        grad_output.size(-1 - index) - pad[2 * index] - pad[2 * index + 1]);
  const auto folded = [&](const Range& range) {
    return compose_pad_backward(range.of(grad_output), pad.drop_last(2), mode);
  };
  Tensor result = folded(margins.inside());
  for (const bool is_after : {false, true}) {
    if (margins.margin(is_after).length == 0) continue;
    const Tensor shown = margins.shown_in(is_after, mode).of(result);
    const Tensor margin = folded(margins.margin(is_after));
    shown.add_(mode == "reflect" ? margin.flip(margins.dim) : margin.sum_to_size(shown.sizes()));
  }
  return result;
}

Tensor pad_spatially(int64_t rank, const Tensor& self, IntList pad, std::string_view mode) {
  is_batched(self, rank);
  if (pad.size() == 1) return pad_spatially(rank, self, Dims(2 * rank, pad[0]), mode);
  check(std::ssize(pad) == 2 * rank, "the padding {} must have {} numbers", pad, 2 * rank);
  padded_sizes(self.sizes(), pad);
  // A circle is closed around what is left, but a mirror also shows what is then cut off.
  if (mode == "circular") return _pad(cropped(self, pad), positive_part(pad), mode, {});
  const Tensor padded = _pad(self, positive_part(pad), mode, {});
  return std::ranges::min(pad) >= 0 ? padded : cropped(padded, pad).clone();
}

Tensor compose_constant_pad(const Tensor& self, IntList pad, Scalar value) {
  padded_sizes(self.sizes(), pad);
  const Tensor rest = cropped(self, pad);
  if (std::ranges::all_of(pad, [](int64_t count) { return count <= 0; })) return rest.clone();
  return _pad(rest, positive_part(pad), "constant", full({}, value, self.dtype(), self.device()));
}

Tensor compose_pad(const Tensor& self, IntList pad, std::string_view mode,
                   std::optional<double> value) {
  if (mode == "constant") return constant_pad_nd(self, pad, value.value_or(0));
  check_edge_mode(mode);
  check(value.value_or(0) == 0, "the mode '{}' takes no value", mode);
  padded_sizes(self.sizes(), pad);
  return pad_spatially(std::max<int64_t>(std::ssize(pad) / 2, 1), self, pad, mode);
}

}  // namespace keyrail
