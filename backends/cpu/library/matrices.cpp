#include "library/matrices.hpp"

#include <climits>
#include <keyrail/sdk/error.hpp>

namespace keyrail::cpu {
namespace {

std::vector<int64_t> strides_for(sdk::Integers sizes, MatrixCopy::Layout layout, int64_t leading) {
  const int rank = static_cast<int>(sizes.size());
  std::vector<int64_t> room(sizes.begin(), sizes.end());
  room[rank - 2] = std::max(room[rank - 2], leading);
  return dense_strides(room, with_last(rank, layout == MatrixCopy::kByRows ? rank - 1 : rank - 2));
}

Space copy_space(const sdk::Tensor& source, const std::vector<int64_t>& strides) {
  // A complex64 moves as the eight bytes that it is.
  const int64_t parts = source.dtype == KR_COMPLEX128 ? 2 : 1;
  const kr_dtype dtype = source.dtype >= KR_COMPLEX64 ? KR_FLOAT64 : source.dtype;
  Space space{{{dtype}, {dtype, KR_ROLE_OUTPUT}}, {}};
  for (int d = 0; d < source.rank(); ++d)
    space.dims.push_back({source.sizes[d], {parts * source.strides[d], parts * strides[d]}});
  if (parts > 1) space.dims.push_back({parts, {1, 1}});
  return space;
}

/// LAPACK counts a matrix's elements, and its workspace of several times that, in 32 bits.
int side_of(const sdk::Tensor& matrices, int from_end) {
  if (sdk::product(matrices.sizes.last(2)) > INT_MAX / 8)
    throw sdk::Error(KR_VALUE_ERROR, "a matrix may have at most 2^28 elements");
  return static_cast<int>(matrices.sizes[matrices.rank() - from_end]);
}

}  // namespace

MatrixCopy::MatrixCopy(const sdk::Tensor& source, Layout layout, int64_t leading)
    : slot_(source.slot),
      copy_(Map::copy(copy_space(source, strides_for(source.sizes, layout, leading)))) {}

bool lies_as(const sdk::Tensor& matrices, MatrixCopy::Layout layout) {
  return has_strides(matrices, strides_for(matrices.sizes, layout, 0));
}

MatrixKernel::MatrixKernel(const sdk::Call& call)
    : rows_(side_of(call.tensor(0), 2)),
      columns_(side_of(call.tensor(0), 1)),
      count_(call.tensor(0).numel() / area()),
      input_(call.tensor(0)),
      is_batch_(call.tensor(0).rank() > 2),
      first_output_(call.raw().first_output_slot),
      output_count_(call.raw().output_count) {}

void MatrixKernel::refuse(int64_t index, const std::string& cause) const {
  throw sdk::Error(
      KR_VALUE_ERROR,
      (is_batch_ ? "batch element " + std::to_string(index) : "the matrix") + " " + cause);
}

void MatrixKernel::check_converged(int64_t index, int info) const {
  if (info == LAPACK_WORK_MEMORY_ERROR) throw std::bad_alloc();
  if (info != 0) refuse(index, "is too ill-conditioned for the iteration to converge");
}

}  // namespace keyrail::cpu
