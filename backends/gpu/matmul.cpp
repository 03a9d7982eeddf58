#include "kernels.hpp"
#include "product.hpp"

namespace keyrail::gpu {

void plan_matmul(Plan& plan, Space space, const Program& epilogue) {
  const kr_dtype type = sdk::widened(space.operands[0].dtype);
  int batch_rank = space.rank() - 3;
  const int64_t rows = space.sizes[batch_rank];
  const int64_t columns = space.sizes[batch_rank + 1];

  // With a vector as a factor, or only a few results, tiles would be mostly padding.
  if (std::min(rows, columns) == 1 || rows * columns <= 32) {
    Program products;
    const int left = products.add(KR_OP_LOAD, type, 0);
    const int right = products.add(KR_OP_LOAD, type, 1);
    products.add(KR_OP_ACCUMULATE, type, 0, products.add(KR_OP_MUL, type, 0, left, right), -1,
                 KR_COMBINE_SUM);
    pad_rank(space, 0, batch_rank, 1);
    return plan_reduce(plan, space, 1, products, epilogue);
  }

  batch_rank = pad_rank(space, 0, batch_rank, 1);
  const auto place = [&](Pass& pass, const char* row, const char* column, const char* depth) {
    pass.unravel("batch", std::span(space.sizes).first(batch_rank), "c");
    pass.line("Index c{} = {};\nIndex c{} = {};\nIndex c{} = {};", batch_rank, row, batch_rank + 1,
              column, batch_rank + 2, depth);
  };
  const auto factor = [&](int side) {
    return [&, side](Pass& pass) {
      const Operand& operand = space.operands[side];
      place(pass, side == 0 ? "row" : "0", side == 0 ? "0" : "column", "depth");
      pass.line("x = {};", pass.load(pass.bind(operand, operand.extent(space.sizes), false),
                                     pass.offset("c", operand.strides)));
    };
  };
  const auto output = [&](Pass& pass) {
    Emitter emitter(pass, space, {&epilogue});
    place(pass, "row", "column", "0");
    emitter.locate("at", "", "c", 0, space.rank() - 1);
    emitter.emit(epilogue);
  };
  const bool is_wide = std::ranges::any_of(space.operands, [&](const Operand& operand) {
    return operand.extent(space.sizes) > 1 << 30;
  });
  plan_product(plan,
               {space.count(0, batch_rank), rows, columns, space.sizes.back(), type,
                is_wide || space.sizes.back() > 1 << 30, space.operands[0].strides.back() == 1,
                space.operands[1].strides.back() == 1, factor(0), factor(1), output});
}

}  // namespace keyrail::gpu
