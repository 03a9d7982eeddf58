// Matrix products on CLBlast.
#include <clblast.h>

#include "kernels.hpp"
#include "opencl_device.hpp"

namespace keyrail::opencl {
namespace {

/// Smaller products cost less in the shared kernel than in CLBlast's set-up.
constexpr int64_t kLeastWork = 1 << 18;

/// CLBlast's kernels index with 32 bits, from the start of a buffer. An offset and an extent may
/// each be this many elements.
constexpr int64_t kFarthest = (1 << 30) - 1;

/// Where an operand is in one launch. One that lies far into its buffer gets a sub-buffer.
struct Place {
  Place(const gpu::Operand& operand, const gpu::Dims& sizes, sdk::Launch launch) {
    const kr_buffer buffer = operand.locate(launch);
    const int64_t element = sdk::size_of(operand.dtype);
    memory = static_cast<cl_mem>(buffer.handle);
    offset = buffer.offset / element;
    if (offset <= kFarthest) return;
    offset %= 1 << 20;  // leaves the origin aligned for any device
    const cl_buffer_region region{
        static_cast<std::size_t>(buffer.offset - offset * element),
        static_cast<std::size_t>((offset + operand.extent(sizes)) * element)};
    part.reset(create("clCreateSubBuffer", clCreateSubBuffer, memory, 0,
                      CL_BUFFER_CREATE_TYPE_REGION, &region));
    memory = part.get();
  }

  OwnedMemory part;
  cl_mem memory;
  int64_t offset;  ///< in elements
};

/// CLBlast may copy all three matrices, padded to whole tiles, into one buffer of its own.
bool fits_library(const gpu::Space& space, cl_ulong largest_buffer) {
  const auto padded = [&](int dim) { return static_cast<double>(space.sizes[dim] + 127); };
  const double copies = padded(1) * padded(2) + (padded(1) + padded(2)) * padded(3);
  const auto element = static_cast<double>(sdk::size_of(space.operands[0].dtype));
  return copies * element <= static_cast<double>(largest_buffer) &&
         copies * static_cast<double>(space.sizes[0]) <= 2 * kFarthest &&
         std::ranges::all_of(space.operands, [&](const gpu::Operand& operand) {
           return operand.extent(space.sizes) <= kFarthest;
         });
}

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

  gpu::Operand operand;
  clblast::Transpose transpose;
  int64_t leading;
};

/// From this many multiplications per matrix, GemmStridedBatched may ignore offsets and strides.
int64_t least_indirect_work(cl_device_id device, kr_dtype dtype) {
  using clblast::Precision;
  std::unordered_map<std::string, std::size_t> tuning;
  const Precision precision = dtype == KR_FLOAT32 ? Precision::kSingle : Precision::kDouble;
  check(static_cast<cl_int>(clblast::RetrieveParameters(device, "GemmRoutine", precision, tuning)),
        "CLBlast's RetrieveParameters");
  const auto side = static_cast<int64_t>(tuning.at("XGEMM_MIN_INDIRECT_SIZE"));
  return side * side * side;
}

template <class T>
clblast::StatusCode multiply(const gpu::Dims& sizes, const Matrices& a, const Matrices& b,
                             const Matrices& c, bool one_by_one, sdk::Launch launch,
                             cl_command_queue queue) {
  constexpr auto kLayout = clblast::Layout::kRowMajor;
  const Place left(a.operand, sizes, launch);
  const Place right(b.operand, sizes, launch);
  const Place result(c.operand, {sizes.begin(), sizes.end() - 1}, launch);
  if (one_by_one) {
    auto status = clblast::StatusCode::kSuccess;
    for (int64_t i = 0; i < sizes[0] && status == clblast::StatusCode::kSuccess; ++i) {
      status = clblast::Gemm<T>(kLayout, a.transpose, b.transpose, sizes[1], sizes[2], sizes[3], 1,
                                left.memory, left.offset + i * a.operand.strides[0], a.leading,
                                right.memory, right.offset + i * b.operand.strides[0], b.leading, 0,
                                result.memory, result.offset + i * c.operand.strides[0], c.leading,
                                &queue);
    }
    return status;
  }
  return clblast::GemmStridedBatched<T>(
      kLayout, a.transpose, b.transpose, sizes[1], sizes[2], sizes[3], 1, left.memory, left.offset,
      a.leading, a.operand.strides[0], right.memory, right.offset, b.leading, b.operand.strides[0],
      0, result.memory, result.offset, c.leading, c.operand.strides[0], sizes[0], &queue);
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
  if (!left || !right || !is_worth_it ||
      !fits_library(space, device_info<cl_ulong>(id_, CL_DEVICE_MAX_MEM_ALLOC_SIZE)))
    return false;

  gpu::Program epilogue = gpu::copy_of(primitive.epilogue);
  std::optional<Matrices> result = Matrices::of(space, space.operands.back(), 1, 2);
  const bool is_direct =
      epilogue.instructions.size() == 2 && epilogue.instructions[0].opcode == KR_OP_ACCUMULATOR &&
      result && result->transpose == clblast::Transpose::kNo && result->operand.dtype == dtype;
  const gpu::Dims sizes(space.sizes.begin(), space.sizes.end() - 1);
  if (!is_direct)
    result = {plan.add_scratch(dtype, space.count(0, 3), gpu::dense_strides(sizes)),
              clblast::Transpose::kNo, sizes[2]};
  const bool one_by_one = sizes[0] == 1 || space.count(1, 4) >= least_indirect_work(id_, dtype);
  plan.add_step([this, dtype, one_by_one, all = space.sizes, a = *left, b = *right,
                 c = *result](sdk::Launch launch) {
    drain_.arm();
    const std::lock_guard lock(launch_mutex_);
    const auto run = dtype == KR_FLOAT32 ? multiply<float> : multiply<double>;
    check(static_cast<cl_int>(run(all, a, b, c, one_by_one, launch, queue_)), "CLBlast's GEMM");
    check(clFlush(queue_), "clFlush");  // it is long enough to start at once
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
