#include "walk.hpp"

#include <keyrail/sdk/dtype.hpp>

#include "threads.hpp"

namespace keyrail::cpu {
namespace {

Dimension unit_dimension(std::size_t operands) { return {1, std::vector<int64_t>(operands)}; }

bool continues(const Dimension& outer, const Dimension& inner) {
  return std::ranges::equal(outer.strides, inner.strides,
                            [&](int64_t out, int64_t in) { return out == in * inner.size; });
}

}  // namespace

Space Space::of(const kr_primitive& primitive) {
  Space space;
  for (const int64_t size : sdk::sizes(primitive)) space.dims.push_back({size, {}});
  for (const kr_operand& operand : sdk::operands(primitive)) {
    const bool is_separate = sdk::is_separate_output(primitive, space.operand_count());
    space.operands.push_back({operand.dtype, operand.role, is_separate});
    for (int d = 0; d < primitive.rank; ++d) space.dims[d].strides.push_back(operand.strides[d]);
  }
  return space;
}

int64_t Space::numel() const {
  int64_t count = 1;
  for (const Dimension& dim : dims) count *= dim.size;
  return count;
}

Space Space::slice(int begin, int end) const {
  return {operands, {dims.begin() + begin, dims.begin() + end}};
}

int Space::add_dense(Operand operand) {
  int64_t stride = numel();
  for (Dimension& dim : dims) dim.strides.push_back(stride /= dim.size);
  operands.push_back(operand);
  return operand_count() - 1;
}

bool Space::is_dense(int slot) const {
  int64_t stride = numel();
  for (const Dimension& dim : dims) {
    stride /= dim.size;
    if (dim.size != 1 && dim.strides[slot] != stride) return false;
  }
  return true;
}

void Space::merge() {
  std::vector<Dimension> merged;
  for (Dimension& dim : dims) {
    if (dim.size == 1) continue;
    if (!merged.empty() && continues(merged.back(), dim)) {
      dim.size *= merged.back().size;
      merged.pop_back();
    }
    merged.push_back(std::move(dim));
  }
  dims = std::move(merged);
  pad(1);
}

void Space::pad(int rank) {
  while (this->rank() < rank) dims.insert(dims.begin(), unit_dimension(operands.size()));
}

Dimension Space::pop() {
  pad(1);
  Dimension last = std::move(dims.back());
  dims.pop_back();
  return last;
}

Walk::Walk(const Space& space) {
  for (const Operand& operand : space.operands) {
    units_.push_back(operand.role == KR_ROLE_INDEX ? 1 : sdk::size_of(operand.dtype));
  }
  for (int axis = space.rank(); axis < 2; ++axis) add_axis(unit_dimension(units_.size()), 1);
  for (const Dimension& dim : space.dims) add_axis(dim, 1);
}

void Walk::add_axis(const Dimension& dim, int64_t block) {
  const int64_t size = divide_up(dim.size, block);
  const std::size_t outer_entries = jumps_.size();
  for (std::size_t slot = 0; slot < units_.size(); ++slot) {
    const int64_t step = dim.strides[slot] * block * units_[slot];
    for (std::size_t entry = slot; entry < outer_entries; entry += units_.size()) {
      jumps_[entry] -= step * (size - 1);
    }
    steps_.push_back(step);
    jumps_.push_back(step);
  }
  sizes_.push_back(size);
  count_ *= size;
}

void Walk::seek(int64_t index, int64_t* position, Cursor* cursors) const {
  for (std::size_t axis = sizes_.size(); axis-- > 0;) {
    position[axis] = 0;
    if (index == 0) continue;
    position[axis] = index % sizes_[axis];
    index /= sizes_[axis];
    for (std::size_t slot = 0; slot < units_.size(); ++slot) {
      cursors[slot] += position[axis] * steps_[axis * units_.size() + slot];
    }
  }
}

}  // namespace keyrail::cpu
