#include "formula.hpp"

#include <bit>

namespace keyrail::gpu {

Formula::Formula(const sdk::Tensor& input, int feature_dim)
    : space(Dims(input.sizes.begin(), input.sizes.end()), {}),
      feature_dim_(feature_dim < 0 ? input.rank() - 1 : feature_dim),
      type_(sdk::widened(input.dtype)) {
  whole(input);
}

int Formula::add(Operand operand) {
  space.operands.push_back(std::move(operand));
  return static_cast<int>(space.operands.size()) - 1;
}

int Formula::whole(const sdk::Tensor& tensor, kr_role role) {
  Dims strides;
  for (int d = 0; d < tensor.rank(); ++d)
    strides.push_back(tensor.sizes[d] == 1 ? 0 : tensor.strides[d]);
  return add({role, tensor.dtype, strides, tensor.slot});
}

int Formula::per_feature(const sdk::Tensor& tensor) {
  if (!tensor.present()) return -1;
  Dims strides(space.rank());
  strides[feature_dim_] = tensor.strides[0];
  return add({KR_ROLE_INPUT, tensor.dtype, strides, tensor.slot});
}

int Formula::per_feature_scratch(Plan& plan) {
  Dims strides(space.rank());
  strides[feature_dim_] = 1;
  Operand scratch = plan.add_scratch(type_, space.sizes[feature_dim_], strides);
  scratch.role = KR_ROLE_INPUT;
  return add(scratch);
}

double Formula::count() const {
  return static_cast<double>(space.count(0, space.rank())) /
         static_cast<double>(space.sizes[feature_dim_]);
}

int Formula::constant(Program& program, double value) const {
  return program.add(KR_OP_CONSTANT, type_, 0, -1, -1, std::bit_cast<int64_t>(value));
}

void Formula::sum_into(int tensor, int value, double factor) {
  program_.add(KR_OP_ACCUMULATE, type_, sum_count_, value, -1, KR_COMBINE_SUM);
  const int total = epilogue_.add(KR_OP_ACCUMULATOR, type_, sum_count_++);
  epilogue_.add(KR_OP_STORE, type_, tensor,
                epilogue_.add(KR_OP_MUL, type_, 0, total, constant(epilogue_, factor)));
}

Space Formula::ordered(bool by_feature) const {
  std::vector<int> order(space.rank());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](int d) {
    return (by_feature && d == feature_dim_) || space.sizes[d] == 1
               ? INT64_MAX - (d != feature_dim_)
               : space.operands[0].strides[d];
  });
  Space result = space;
  for (int d = 0; d < space.rank(); ++d) {
    result.sizes[d] = space.sizes[order[d]];
    for (std::size_t i = 0; i < space.operands.size(); ++i)
      result.operands[i].strides[d] = space.operands[i].strides[order[d]];
  }
  return result;
}

void Formula::plan_sums(Plan& plan) {
  Space by_feature = ordered(true);
  const int reduced_rank = pad_rank(by_feature, 1, space.rank() - 1, 1);
  plan_reduce(plan, by_feature, reduced_rank, std::exchange(program_, {}),
              std::exchange(epilogue_, {}));
  sum_count_ = 0;
}

void Formula::plan_store(Plan& plan, int tensor, int value) {
  program_.add(KR_OP_STORE, type_, tensor, value);
  plan_map(plan, ordered(false), std::exchange(program_, {}));
}

}  // namespace keyrail::gpu
