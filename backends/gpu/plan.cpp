#include "plan.hpp"

namespace keyrail::gpu {

int64_t Operand::extent(const Dims& sizes) const {
  int64_t last = 0;
  for (std::size_t d = 0; d < sizes.size(); ++d) last += (sizes[d] - 1) * strides[d];
  return last + 1;
}

kr_buffer Operand::locate(sdk::Launch launch) const {
  return slot >= 0 ? launch.buffer(slot)
                   : kr_buffer{launch.scratch().handle, launch.scratch().offset + scratch_offset};
}

Space::Space(const kr_primitive& primitive)
    : sizes(primitive.sizes, primitive.sizes + primitive.rank) {
  for (const kr_operand& operand : sdk::operands(primitive)) {
    operands.push_back({operand.role, operand.dtype,
                        Dims(operand.strides, operand.strides + primitive.rank),
                        static_cast<int>(operands.size())});
  }
}

bool Space::is_wide() const {
  constexpr int64_t kNarrow = 1 << 30;  // leaves room to round up to whole groups
  return count(0, rank()) > kNarrow || std::ranges::any_of(operands, [&](const Operand& operand) {
           return operand.extent(sizes) > kNarrow;
         });
}

Dims dense_strides(const Dims& sizes) {
  Dims strides(sizes.size());
  std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies());
  return strides;
}

Operand Plan::add_scratch(kr_dtype dtype, int64_t count, Dims strides) {
  const int64_t offset = scratch_bytes_;
  scratch_bytes_ += divide_up(count * sdk::size_of(dtype), KR_ALIGNMENT) * KR_ALIGNMENT;
  return {KR_ROLE_OUTPUT, dtype, std::move(strides), -1, offset};
}

}  // namespace keyrail::gpu
