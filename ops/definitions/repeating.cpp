// Copies in which the elements repeat or move round.
#include "generated/definitions.hpp"

namespace keyrail {
namespace {

int64_t repeated_size(int64_t size, int64_t repeats) {
  check(repeats >= 0, "cannot repeat {} times", repeats);
  return element_count({size, repeats});
}

Tensor rolled(const Tensor& self, int64_t shift, int64_t dim) {
  const int64_t size = self.size(dim);
  if (self.numel() == 0) return self.clone();
  const int64_t wrapping = (shift % size + size) % size;
  const Tensors parts = self.split_with_sizes({size - wrapping, wrapping}, dim);
  return cat({parts[1], parts[0]}, dim);
}

}  // namespace

Tensor compose_repeat(const Tensor& self, IntList repeats) {
  check(std::ssize(repeats) >= self.dim(), "{} has fewer numbers than the shape {}", repeats,
        self.sizes());
  const Dims padded = join(Dims(repeats.size() - self.dim(), 1), self.sizes());
  Dims once;
  Dims tiled;
  Dims sizes;
  for (std::size_t d = 0; d < repeats.size(); ++d) {
    sizes.push_back(repeated_size(padded[d], repeats[d]));
    if (repeats[d] != 1) {
      once.push_back(1);
      tiled.push_back(repeats[d]);
    }
    once.push_back(padded[d]);
    tiled.push_back(padded[d]);
  }
  return _contiguous_copy(self.view(once).expand(tiled)).view(sizes);
}

Tensor compose_repeat_interleave(const Tensor& self, int64_t repeats, std::optional<int64_t> dim,
                                 std::optional<int64_t> output_size) {
  const Tensor source = dim ? self : self.flatten();
  const int64_t along = source.existing_dim(dim.value_or(0));
  const int64_t size = repeated_size(source.size(along), repeats);
  check(output_size.value_or(size) == size, "'output_size' is {}, not {}", output_size.value_or(0),
        size);
  Dims sizes = source.sizes();
  sizes.insert(along + 1, repeats);
  // Runs of one element are only fast to write from a dense source.
  const Tensor read = along == source.dim() - 1 && repeats > 1 ? source.contiguous() : source;
  return _contiguous_copy(read.unsqueeze(along + 1).expand(sizes)).flatten(along, along + 1);
}

Tensor compose_roll(const Tensor& self, IntList shifts, IntList dims) {
  check(shifts.size() == std::max<std::size_t>(dims.size(), 1),
        "the shifts {} do not pair up with the dimensions {}", shifts, dims);
  if (dims.empty()) return rolled(self.flatten(), shifts[0], 0).view(self.sizes());
  Tensor result = self;
  for (std::size_t i = 0; i < dims.size(); ++i) result = rolled(result, shifts[i], dims[i]);
  return result;
}

}  // namespace keyrail
