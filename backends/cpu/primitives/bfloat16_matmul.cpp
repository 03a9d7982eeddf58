// A large product of bfloat16 matrices by oneDNN, whose kernels use the instructions for that.
#include <algorithm>
#include <string_view>

#include "onednn.hpp"
#include "primitives/epilogue.hpp"
#include "primitives/primitives.hpp"
#include "recycled.hpp"
#include "staging.hpp"

namespace keyrail::cpu {
namespace {

using dnnl::memory;

enum Dim { kM, kN, kK };

/// oneDNN takes only matrices that are contiguous along one side, and do not overlap themselves.
bool is_plain(const Space& space, int slot, Dim rows, Dim columns) {
  const auto is_inner = [&](const Dimension& inner, const Dimension& outer) {
    return inner.strides[slot] == 1 && outer.strides[slot] >= inner.size;
  };
  return is_inner(space.dims[columns], space.dims[rows]) ||
         is_inner(space.dims[rows], space.dims[columns]);
}

/// What oneDNN does of the epilogue.
struct Division {
  Epilogue epilogue;
  int bias = -1;
  int output = -1;  ///< or none, for float32 totals in scratch memory
};

Division divide_epilogue(const kr_primitive& primitive, const Space& space) {
  const Program program = Program::of(primitive.epilogue);
  const Dimension& n = space.dims[kN];
  const auto writing = [&](kr_dtype dtype) {
    Division division{{program, space.operands, dtype}};
    division.bias = division.epilogue.take_addend(n);
    if (division.bias >= 0 &&
        (space.dims[kM].strides[division.bias] != 0 || n.strides[division.bias] != 1))
      division = {{program, space.operands, dtype}};
    division.output = division.epilogue.find_output(n).value_or(-1);
    return division;
  };
  // A total that the epilogue still uses must not be rounded.
  const Division narrow = writing(KR_BFLOAT16);
  return narrow.output >= 0 && !narrow.epilogue.rest(narrow.output) ? narrow : writing(KR_FLOAT32);
}

class BFloat16Matmul final : public ScratchKernel {
 public:
  BFloat16Matmul(const kr_primitive& primitive, Space space) : total_slot_(space.operand_count()) {
    const Division division = divide_epilogue(primitive, space);
    bias_ = division.bias;
    output_ = division.output >= 0 ? division.output : total_slot_;
    Dimension k = space.pop();
    if (output_ == total_slot_) {
      space.add_dense({KR_FLOAT32});
      k.strides.push_back(0);
      totals_ = reserve(space.numel() * int64_t{sizeof(float)});
    }
    space.operands[output_].is_separate = false;
    if (const std::optional<Program> rest = division.epilogue.rest(output_))
      epilogue_.emplace(*rest, space);
    space.dims.push_back(std::move(k));
    space_ = std::move(space);
    product_ = describe(space_, wanted_threads());
    reserved_bytes_ = product_.scratch_bytes();
    room_ = reserve(reserved_bytes_);
  }

  void launch(sdk::Launch launch) override {
    const auto at = [&](int slot) {
      return slot == total_slot_ ? totals_.in(launch) : launch.data(slot);
    };
    // A primitive is tied to its number of threads.
    if (product_.threads() != wanted_threads()) product_ = describe(space_, wanted_threads());
    std::optional<RecycledBytes> more_room;
    if (product_.scratch_bytes() > reserved_bytes_) more_room.emplace(product_.scratch_bytes());
    product_.run(stream_, {more_room ? more_room->data() : room_.in(launch), at(0), at(1),
                           at(output_), at(bias_)});
    stream_.wait();
    if (epilogue_)
      epilogue_->run(launch.raw().scalars, [&](int slot) {
        return slot == total_slot_ ? cursor_at(at(slot)) : cursor_at(launch.buffer(slot));
      });
  }

 private:
  int wanted_threads() const { return onednn::threads_for(space_.numel() / 6); }

  onednn::Runnable describe(const Space& space, int threads) const {
    const auto type_of = [&](int slot) { return onednn::type_of(space.operands[slot].dtype); };
    const auto matrix = [&](int slot, Dim rows, Dim columns) {
      return memory::desc(
          {space.dims[rows].size, space.dims[columns].size}, type_of(slot),
          memory::dims{space.dims[rows].strides[slot], space.dims[columns].strides[slot]});
    };
    memory::desc bias;
    if (bias_ >= 0) bias = {{1, space.dims[kN].size}, type_of(bias_), memory::format_tag::ab};
    const ThreadCount team(threads);
    const auto description = onednn::describe<dnnl::matmul>(
        std::tuple(), matrix(0, kM, kK), matrix(1, kK, kN), bias, matrix(output_, kM, kN));
    if (!std::string_view(description.impl_info_str()).starts_with("brg"))
      throw dnnl::error(dnnl_unimplemented, "only a slow kernel takes these strides");
    onednn::Runnable product(description);
    product.declare(DNNL_ARG_SRC, description.src_desc());
    product.declare(DNNL_ARG_WEIGHTS, description.weights_desc());
    product.declare(DNNL_ARG_DST, description.dst_desc());
    if (bias_ >= 0) product.declare(DNNL_ARG_BIAS, bias);
    return product;
  }

  int total_slot_;
  int bias_;
  int output_;
  Region totals_;
  Region room_;
  int64_t reserved_bytes_;
  Space space_;
  onednn::Runnable product_;
  dnnl::stream stream_{onednn::engine()};
  std::optional<Map> epilogue_;
};

}  // namespace

sdk::KernelPtr prepare_bfloat16_matmul(const kr_primitive& primitive, const Space& space) try {
  constexpr int64_t kLeastSide = 8;
  constexpr int64_t kLeastProducts = 1 << 16;
  const bool is_large = space.numel() >= kLeastProducts &&
                        std::ranges::min(space.dims, {}, &Dimension::size).size >= kLeastSide;
  const auto spans_32_bits = [](const Dimension& dim) {  // in which oneDNN's kernels count bytes
    return dim.size * std::ranges::max(dim.strides) > INT32_MAX / int64_t{sizeof(float)};
  };
  if (std::ranges::any_of(space.dims, spans_32_bits)) return nullptr;
  if (!is_large || !onednn::has_bfloat16_instructions() || !is_plain(space, 0, kM, kK) ||
      !is_plain(space, 1, kK, kN))
    return nullptr;
  return std::make_unique<BFloat16Matmul>(primitive, space);
} catch (const dnnl::error& error) {
  if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
  return nullptr;
}

}  // namespace keyrail::cpu
