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

Dims padded_sizes(const Tensor& self, IntList pad) {
  check(pad.size() % 2 == 0 && std::ssize(pad) <= 2 * self.dim(),
        "{} is not two numbers for each of at most {} dimensions", pad, self.dim());
  Dims sizes = self.sizes();
  for (int64_t i = 0; i < std::ssize(pad) / 2; ++i) {
    int64_t& size = sizes[self.dim() - 1 - i];
    check(!__builtin_add_overflow(size, pad[2 * i], &size) &&
              !__builtin_add_overflow(size, pad[2 * i + 1], &size),
          "the padding {} overflows", pad);
  }
  element_count(sizes);
  return sizes;
}

/// Puts `self` inside a larger tensor, and calls `fill(result, margins, is_after)` for each margin
/// that is not empty. Later margins cover the corners of earlier ones.
Tensor surround(const Tensor& self, IntList pad, auto fill) {
  const Dims sizes = padded_sizes(self, pad);
  Tensor result = allocate(sizes, strides_like(self.impl(), sizes), self.dtype(), self.device());
  Tensor inside = result;
  for (int64_t i = 0; i < std::ssize(pad) / 2; ++i)
    inside = Margins(pad, i, self.size(-1 - i)).inside().of(inside);
  inside.copy_(self);
  for (int64_t i = 0; i < std::ssize(pad) / 2; ++i) {
    const Margins margins(pad, i, self.size(-1 - i));
    for (const bool is_after : {false, true}) {
      if (margins.margin(is_after).length > 0) fill(result, margins, is_after);
    }
  }
  return result;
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

Tensor compose_constant_pad(const Tensor& self, IntList pad, Scalar value) {
  padded_sizes(self, pad);
  return surround(cropped(self, pad), positive_part(pad),
                  [&](const Tensor& result, const Margins& margins, bool is_after) {
                    margins.margin(is_after).of(result).fill_(value);
                  });
}

Tensor compose_pad_from_edges(const Tensor& self, IntList pad, std::string_view mode) {
  return surround(self, pad, [&](const Tensor& result, const Margins& margins, bool is_after) {
    const Tensor shown = margins.shown_in(is_after, mode).of(margins.inside().of(result));
    const bool is_mirrored = mode == "reflect" && shown.size(margins.dim) > 1;
    margins.margin(is_after).of(result).copy_(is_mirrored ? shown.flip(margins.dim)
                                                          : shown.clone());
  });
}

// Only the innermost call copies much: the margins are folded apart from the inside.
Tensor compose_pad_from_edges_backward(const Tensor& grad_output, IntList pad,
                                       std::string_view mode) {
  if (pad.size() < 2) return grad_output.clone();
  const int64_t index = std::ssize(pad) / 2 - 1;
  const Margins margins(pad, index,
                        grad_output.size(-1 - index) - pad[2 * index] - pad[2 * index + 1]);
  const auto folded = [&](const Range& range) {
    return compose_pad_from_edges_backward(range.of(grad_output), pad.drop_last(2), mode);
  };
  Tensor result = folded(margins.inside());
  for (const bool is_after : {false, true}) {
    if (margins.margin(is_after).length == 0) continue;
    const Tensor shown = margins.shown_in(is_after, mode).of(result);
    const Tensor margin = folded(margins.margin(is_after));
    const bool is_mirrored = mode == "reflect" && shown.size(margins.dim) > 1;
    shown.add_(is_mirrored ? margin.flip(margins.dim) : margin.sum_to_size(shown.sizes()));
  }
  return result;
}

Tensor pad_spatially(int64_t rank, const Tensor& self, IntList pad, std::string_view mode) {
  is_batched(self, rank);
  check(std::ssize(pad) == 2 * rank, "the padding {} must have {} numbers", pad, 2 * rank);
  padded_sizes(self, pad);
  // A circle is closed around what is left, but a mirror also shows what is then cut off.
  const bool is_circular = mode == "circular";
  const Tensor source = is_circular ? cropped(self, pad) : self;
  for (int64_t i = 0; i < 2 * rank; ++i) {
    const int64_t size = source.size(-1 - i / 2);
    const int64_t most = mode == "reflect" ? size - 1 : is_circular || size == 0 ? size : pad[i];
    check(pad[i] <= most, "the padding {} is too wide to {} the shape {}", pad,
          is_circular ? "wrap around" : mode, self.sizes());
  }
  const Tensor padded = _pad_from_edges(source, positive_part(pad), mode);
  return is_circular || std::ranges::min(pad) >= 0 ? padded : cropped(padded, pad).clone();
}

Tensor compose_pad(const Tensor& self, IntList pad, std::string_view mode,
                   std::optional<double> value) {
  if (mode == "constant") return constant_pad_nd(self, pad, value.value_or(0));
  check(mode == "reflect" || mode == "replicate" || mode == "circular",
        "the mode is '{}', not constant, reflect, replicate or circular", mode);
  check(value.value_or(0) == 0, "the mode '{}' takes no value", mode);
  return pad_spatially(std::max<int64_t>(std::ssize(pad) / 2, 1), self, pad, mode);
}

}  // namespace keyrail
