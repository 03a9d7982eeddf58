#include "generated/definitions.hpp"

namespace keyrail {
namespace {

/// Works out a size given as -1.
void resolve(Dims& sizes, IntList wanted, const TensorImpl& source) {
  int64_t* unknown = nullptr;
  for (int64_t& size : sizes) {
    if (size != -1) continue;
    check(unknown == nullptr, "the shape {} has more than one -1", wanted);
    unknown = &size;
    size = 1;
  }
  const int64_t known = element_count(sizes);
  check(unknown != nullptr ? known > 0 && source.numel % known == 0 : known == source.numel,
        "the shape {} does not fit the {} elements of {}", wanted, source.numel, source.sizes);
  if (unknown != nullptr) *unknown = source.numel / known;
}

/// Fills in the strides that show `source` in the shape of `target`, if there are any.
bool find_strides(const TensorImpl& source, Geometry& target) {
  if (source.numel == 0) {
    target.strides = contiguous_strides(target.sizes);
    return true;
  }
  // Deal the new dimensions, from the last, out of runs of evenly spaced elements.
  std::size_t next = source.sizes.size();
  int64_t run = 1;
  int64_t stride = 1;
  for (std::size_t d = target.sizes.size(); d-- > 0;) {
    const int64_t size = target.sizes[d];
    while (run < size || (run != size && run % size != 0)) {
      if (source.sizes[--next] == 1) continue;
      if (run == 1) stride = source.strides[next];
      if (source.strides[next] != stride * run) return false;
      run *= source.sizes[next];
    }
    target.strides[d] = stride;
    stride *= size;
    run = run == size ? 1 : run / size;
  }
  return true;
}

bool reshape_geometry(const TensorImpl& source, IntList wanted, Geometry& target) {
  resolve(target.sizes, wanted, source);
  return find_strides(source, target);
}

}  // namespace

Geometry view_reshaped(const Tensor& self, IntList size) {
  const TensorImpl& source = self.impl();
  Geometry result{size, size, source.offset};
  check(reshape_geometry(source, size, result),
        "the shape {} with strides {} cannot be viewed as {}, as its elements are not in row-major "
        "order (as after a transpose, a slice or a convolution); use reshape",
        source.sizes, source.strides, size);
  return result;
}

Tensor compose_reshape(const Tensor& self, IntList shape) {
  Geometry unused{shape, shape};
  return (reshape_geometry(self.impl(), shape, unused) ? self : _contiguous_copy(self)).view(shape);
}

Tensor compose_flatten(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  const int64_t first = wrap_dim(start_dim, self.dim());
  const int64_t last = wrap_dim(end_dim, self.dim());
  check(first <= last, "the start {} comes after the end {}", start_dim, end_dim);
  if (self.dim() == 0) return self.view({1});
  if (first == last) return self;
  Dims sizes = self.sizes().first(first);
  sizes.push_back(element_count(self.sizes().first(last + 1).drop_first(first)));
  return self.reshape(join(sizes, self.sizes().drop_first(last + 1)));
}

}  // namespace keyrail
