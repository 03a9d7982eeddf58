// The matmul primitive: brings operands and epilogue into the form that Gemm takes.
#include <algorithm>
#include <optional>

#include "primitives/epilogue.hpp"
#include "primitives/gemm.hpp"
#include "primitives/primitives.hpp"
#include "staging.hpp"

namespace keyrail::cpu {
namespace {

/// Vectors run along N. Transposing the whole product puts M there.
bool is_better_transposed(const Space& space, const Epilogue& epilogue) {
  const Dimension& m = space.dims[space.rank() - 3];
  const Dimension& n = space.dims[space.rank() - 2];
  const int64_t depth = space.dims.back().size;
  // A few rows do not repay transposing a large factor: it is cheaper to transpose those rows.
  const auto is_wasteful = [&](const Dimension& rows, const Dimension& columns, int factor) {
    return rows.size <= 16 && columns.size >= 64 && depth >= 128 && columns.strides[factor] > 1;
  };
  if (is_wasteful(m, n, 1)) return true;
  if (is_wasteful(n, m, 0)) return false;
  if (n.size == 1) return m.size > 1;
  return !epilogue.find_output(n) && epilogue.find_output(m);
}

/// Folds batches that share operand 1 into M, which makes fewer and larger products.
void merge_batches(Space& space) {
  Space rows = space.slice(0, space.rank() - 2);
  rows.merge();
  if (rows.dims.back().strides[1] != 0) return;
  space.dims.erase(space.dims.begin(), space.dims.end() - 2);
  space.dims.insert(space.dims.begin(), rows.dims.begin(), rows.dims.end());
}

template <class T>
class MatmulKernel final : public ScratchKernel {
 public:
  MatmulKernel(const kr_primitive& primitive, Space space, kr_dtype type)
      : total_slot_(space.operand_count()) {
    factors_ = {widen(space, 0, type), widen(space, 1, type)};
    const int n = space.rank() - 2;
    Epilogue epilogue(Program::of(primitive.epilogue), space.operands, type);
    transposed_ = is_better_transposed(space, epilogue);
    if (transposed_) {
      std::swap(space.dims[n - 1], space.dims[n]);
      std::swap(factors_[0], factors_[1]);
    }
    addend_ = epilogue.take_addend(space.dims[n]);
    output_ = epilogue.find_output(space.dims[n]).value_or(total_slot_);
    Dimension k = space.pop();
    if (output_ == total_slot_) {
      space.add_dense({type});
      k.strides.push_back(0);
      totals_ = reserve(space.numel() * int64_t{sizeof(T)});
    }
    space.operands[output_].is_separate = false;
    if (const std::optional<Program> rest = epilogue.rest(output_)) epilogue_.emplace(*rest, space);
    space.dims.push_back(std::move(k));
    gemm_.emplace(gemm_space(space, type));
  }

  void launch(sdk::Launch launch) override {
    T* totals = output_ == total_slot_ ? totals_.in<T>(launch) : launch.data<T>(output_);
    gemm_->run(factors_[0].template read<T>(launch), factors_[1].template read<T>(launch), totals,
               launch.data<T>(addend_));
    if (epilogue_) finish(launch, totals);
  }

 private:
  /// Copies a 16-bit operand to floats, and gives it the copy's strides in `space`.
  Staged widen(Space& space, int slot, kr_dtype type) {
    if (space.operands[slot].dtype == type) return Staged(slot);
    std::vector<Dimension*> dims;
    for (Dimension& dim : space.dims) {
      if (dim.strides[slot] != 0) dims.push_back(&dim);
    }
    std::ranges::stable_sort(dims, {}, [&](const Dimension* dim) { return dim->strides[slot]; });
    std::vector<int64_t> sizes;
    std::vector<int64_t> strides;
    std::vector<int64_t> dense;
    for (Dimension* dim : dims) {
      dense.push_back(sdk::product(sizes));
      strides.push_back(std::exchange(dim->strides[slot], dense.back()));
      sizes.push_back(dim->size);
    }
    return {*this, {sizes, strides, space.operands[slot].dtype, slot}, KR_ROLE_INPUT, dense, type};
  }

  Space gemm_space(const Space& space, kr_dtype type) const {
    const std::array slots{transposed_ ? 1 : 0, transposed_ ? 0 : 1, output_, addend_};
    Space result{std::vector<Operand>(slots.size(), {type}), {}};
    for (const Dimension& dim : space.dims) {
      Dimension& picked = result.dims.emplace_back(Dimension{dim.size, {}});
      for (const int slot : slots) picked.strides.push_back(slot < 0 ? 0 : dim.strides[slot]);
    }
    return result;
  }

  [[gnu::noinline]] void finish(sdk::Launch launch, const T* totals) const {
    epilogue_->run(launch.raw().scalars, [&](int slot) {
      return slot == total_slot_ ? cursor_at(totals) : cursor_at(launch.buffer(slot));
    });
  }

  int total_slot_;
  bool transposed_;
  int output_;  // where Gemm writes: an output, or `total_slot_` for scratch memory
  int addend_;
  Region totals_;
  std::optional<Gemm<T>> gemm_;
  std::array<Staged, 2> factors_;
  std::optional<Map> epilogue_;
};

/// A product is also a reduction over K, which suits narrow integers and dot products.
sdk::KernelPtr prepare_as_reduce(kr_primitive primitive, kr_dtype type) {
  Program program;
  const int a = program.add(KR_OP_LOAD, type, 0);
  const int b = program.add(KR_OP_LOAD, type, 1);
  program.add(KR_OP_ACCUMULATE, type, 0, program.add(KR_OP_MUL, type, -1, a, b));
  program.instructions.back().immediate.integer = KR_COMBINE_SUM;
  primitive.program = {program.instructions.data(), std::ssize(program.instructions), nullptr};
  primitive.reduced_rank = 1;
  return prepare_reduce(primitive);
}

/// One, or long ones of a vector with the contiguous rows of a matrix.
bool is_dot_products(const kr_primitive& primitive) {
  constexpr int64_t kLong = 256;
  const sdk::Integers sizes = sdk::sizes(primitive).last(3);
  return sizes[0] * sizes[1] == 1 || (std::min(sizes[0], sizes[1]) == 1 && sizes[2] >= kLong &&
                                      sdk::strides(primitive, sizes[0] == 1 ? 1 : 0).back() == 1);
}

}  // namespace

sdk::KernelPtr prepare_matmul(const kr_primitive& primitive) {
  const kr_dtype type = sdk::widened(primitive.operands[0].dtype);
  if (is_dot_products(primitive) || type == KR_INT32) return prepare_as_reduce(primitive, type);
  Space space = Space::of(primitive);
  merge_batches(space);
  if (primitive.operands[0].dtype == KR_BFLOAT16 && space.rank() == 3) {
    if (sdk::KernelPtr kernel = prepare_bfloat16_matmul(primitive, space)) return kernel;
  }
  if (type == KR_INT64) return std::make_unique<MatmulKernel<int64_t>>(primitive, space, type);
  if (type == KR_FLOAT64) return std::make_unique<MatmulKernel<double>>(primitive, space, type);
  return std::make_unique<MatmulKernel<float>>(primitive, space, type);
}

}  // namespace keyrail::cpu
