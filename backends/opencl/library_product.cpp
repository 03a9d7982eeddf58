// Matrix products on CLBlast.
#include <clblast.h>

#include "kernels.hpp"
#include "opencl_device.hpp"

namespace keyrail::opencl {
namespace {

/// Smaller products cost less in the shared kernel than in CLBlast's set-up.
constexpr int64_t kLeastWork = 1 << 18;

/// A batch of matrices as BLAS takes them, in row-major terms.
struct Matrices {
  static std::optional<Matrices> of(const gpu::Space& space, const gpu::Operand& operand,
                                    int row_dim, int column_dim) {
    const int64_t down = operand.strides[row_dim];
    const int64_t across = operand.strides[column_dim];
    if (across == 1 && down >= space.sizes[column_dim])
      return Matrices{operand, clblast::Transpose::kNo, down};
    if (down == 1 && across >= space.sizes[row_dim])
      return Matrices{operand, clblast::Transpose::kYes, across};
    return std::nullopt;
  }

  cl_mem memory(sdk::Launch launch) const {
    return static_cast<cl_mem>(operand.locate(launch).handle);
  }
  int64_t offset(sdk::Launch launch) const {
    return operand.locate(launch).offset / sdk::size_of(operand.dtype);
  }

  gpu::Operand operand;
  clblast::Transpose transpose;
  int64_t leading;
};

template <class T>
clblast::StatusCode multiply(const gpu::Dims& sizes, const Matrices& a, const Matrices& b,
                             const Matrices& c, sdk::Launch launch, cl_command_queue queue) {
  constexpr auto kLayout = clblast::Layout::kRowMajor;
  if (sizes[0] == 1) {
    return clblast::Gemm<T>(kLayout, a.transpose, b.transpose, sizes[1], sizes[2], sizes[3], 1,
                            a.memory(launch), a.offset(launch), a.leading, b.memory(launch),
                            b.offset(launch), b.leading, 0, c.memory(launch), c.offset(launch),
                            c.leading, &queue);
  }
  return clblast::GemmStridedBatched<T>(
      kLayout, a.transpose, b.transpose, sizes[1], sizes[2], sizes[3], 1, a.memory(launch),
      a.offset(launch), a.leading, a.operand.strides[0], b.memory(launch), b.offset(launch),
      b.leading, b.operand.strides[0], 0, c.memory(launch), c.offset(launch), c.leading,
      c.operand.strides[0], sizes[0], &queue);
}

}  // namespace

bool Device::plan_library_product(gpu::Plan& plan, const kr_primitive& primitive) {
  gpu::Space space(primitive);
  const kr_dtype dtype = space.operands[0].dtype;
  if ((dtype != KR_FLOAT32 && dtype != KR_FLOAT64) || space.rank() > 4) return false;
  gpu::pad_rank(space, 0, space.rank(), 4);
  const std::optional<Matrices> left = Matrices::of(space, space.operands[0], 1, 3);
  const std::optional<Matrices> right = Matrices::of(space, space.operands[1], 3, 2);
  const bool is_worth_it =
      space.count(1, 4) >= kLeastWork && std::min(space.sizes[1], space.sizes[2]) > 1;
  if (!left || !right || !is_worth_it) return false;

  // CLBlast's kernels index with 32 bits, from the start of a buffer.
  const auto too_far = [&](const gpu::Operand& operand) {
    return operand.extent(space.sizes) > 1 << 30;
  };
  if (std::ranges::any_of(space.operands, too_far)) return false;

  gpu::Program epilogue = gpu::copy_of(primitive.epilogue);
  std::optional<Matrices> result = Matrices::of(space, space.operands.back(), 1, 2);
  const bool is_direct =
      epilogue.instructions.size() == 2 && epilogue.instructions[0].opcode == KR_OP_ACCUMULATOR &&
      result && result->transpose == clblast::Transpose::kNo && result->operand.dtype == dtype;
  const gpu::Dims sizes(space.sizes.begin(), space.sizes.end() - 1);
  if (!is_direct)
    result = {plan.add_scratch(dtype, space.count(0, 3), gpu::dense_strides(sizes)),
              clblast::Transpose::kNo, sizes[2]};
  plan.add_step(
      [this, dtype, all = space.sizes, a = *left, b = *right, c = *result](sdk::Launch launch) {
        const std::lock_guard lock(launch_mutex_);
        const auto run = dtype == KR_FLOAT32 ? multiply<float> : multiply<double>;
        check(static_cast<cl_int>(run(all, a, b, c, launch, queue_)), "CLBlast's GEMM");
      });
  if (is_direct) return true;

  // The epilogue becomes a map that loads the product.
  for (kr_instruction& instruction : epilogue.instructions) {
    if (instruction.opcode != KR_OP_ACCUMULATOR) continue;
    instruction.opcode = KR_OP_LOAD;
    instruction.slot = 0;
  }
  for (gpu::Operand& operand : space.operands) operand.strides.pop_back();
  result->operand.role = KR_ROLE_INPUT;
  space.operands[0] = space.operands[1] = result->operand;
  gpu::plan_map(plan, {sizes, space.operands}, epilogue);
  return true;
}

}  // namespace keyrail::opencl
