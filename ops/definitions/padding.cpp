#include <algorithm>

#include "generated/definitions.hpp"

namespace keyrail {

Tensor compose_pad(const Tensor& self, IntList pad, Scalar value) {
  check(pad.size() % 2 == 0 && std::ssize(pad) <= 2 * self.dim(),
        "{} is not two numbers for each of at most {} dimensions", pad, self.dim());
  const int64_t count = std::ssize(pad) / 2;
  Dims sizes = self.sizes();
  for (int64_t i = 0; i < count; ++i) {
    int64_t& size = sizes[self.dim() - 1 - i];
    check(!__builtin_add_overflow(size, pad[2 * i], &size) &&
              !__builtin_add_overflow(size, pad[2 * i + 1], &size),
          "the padding {} overflows", pad);
  }
  Tensor result = full(sizes, value, self.dtype(), self.device());
  Tensor source = self;
  Tensor target = result;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t dim = -1 - i;
    const int64_t before = std::clamp(pad[2 * i], -self.size(dim), result.size(dim));
    source = source.slice(dim, std::max<int64_t>(-before, 0), result.size(dim) - before);
    target = target.narrow(dim, std::max<int64_t>(before, 0), source.size(dim));
  }
  target.copy_(source);
  return result;
}

}  // namespace keyrail
