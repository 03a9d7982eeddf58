// A group works on a square grid of threads. It brings a slab of each factor into shared memory,
// and each thread keeps a block of the result in registers.
#include "product.hpp"

#include <bit>

namespace keyrail::gpu {
namespace {

constexpr int kSlab = 16;

struct Tiling {
  Tiling(const Product& product, const Limits& limits) : side(limits.group_size == 256 ? 16 : 8) {
    // Larger blocks read less per product, but only while they leave the device enough threads.
    const int64_t results =
        product.batch * product.rows * product.columns * divide_up(product.depth, 256);
    const int largest =
        sdk::size_of(product.type) == 4 && results >= 64 * limits.parallelism ? 8 : 4;
    const auto block_for = [&](int64_t size) {
      return std::min(static_cast<int>(std::bit_ceil(
                          static_cast<unsigned>(std::min<int64_t>(divide_up(size, side), 8)))),
                      largest);
    };
    block_rows = block_for(product.rows);
    block_columns = block_for(product.columns);
    slab = largest == 8 || sdk::size_of(product.type) == 8 ? kSlab / 2 : kSlab;  // within 16 KiB
    tiles_down = divide_up(product.rows, int64_t{side} * block_rows);
    tiles_across = divide_up(product.columns, int64_t{side} * block_columns);

    // Split the depth where the tiles alone would leave the device idle, or a thread loop too long.
    const int64_t threads = product.batch * tiles_down * tiles_across * limits.group_size;
    const int64_t wanted =
        std::clamp<int64_t>(limits.parallelism / threads, 1, divide_up(product.depth, 256));
    run = std::min(divide_up(divide_up(product.depth, wanted), kSlab) * kSlab, kLongestLoop);
    splits = divide_up(product.depth, run);
  }

  int side;
  int block_rows;
  int block_columns;
  int slab;
  int64_t tiles_down;
  int64_t tiles_across;
  int64_t run;
  int64_t splits;
};

/// Fills `name`[step][along], which is padded against bank conflicts.
void load_slab(Pass& pass, const Product& product, const Tiling& tiling, bool is_left) {
  const char* name = is_left ? "left" : "right";
  const char* axis = is_left ? "row" : "column";
  const int length = tiling.side * (is_left ? tiling.block_rows : tiling.block_columns);
  const bool runs_along_depth =
      is_left ? product.left_runs_along_depth : product.right_runs_along_depth;
  pass.share(product.type, name, tiling.slab * (length + 1));
  pass.line("for (int i = me; i < {}; i += GROUP_SIZE) {{", tiling.slab * length);
  pass.line("bool by_depth = {};", pass.constant(KR_BOOL, {.integer = runs_along_depth ? 1 : 0}));
  pass.line("int step = by_depth ? i % {0} : i / {1};\nint along = by_depth ? i / {0} : i % {1};",
            tiling.slab, length);
  pass.line("Index depth = start + step;\nIndex {0} = first_{0} + along;\n{1} x = TO({1}, 0);",
            axis, value_type(product.type));
  pass.line("if (depth < end && {0} < {0}s) {{", axis);
  (is_left ? product.left : product.right)(pass);
  pass.line("}}\n{}[step * {} + along] = x;\n}}", name, length + 1);
}

void multiply_slabs(Pass& pass, const Product& product, const Tiling& tiling) {
  const char* type = value_type(product.type);
  pass.line("for (int step = 0; step < {}; ++step) {{", tiling.slab);
  for (int i = 0; i < tiling.block_rows; ++i) {
    pass.line("{} a{} = left[step * {} + down + {}];", type, i, tiling.side * tiling.block_rows + 1,
              i * tiling.side);
  }
  for (int j = 0; j < tiling.block_columns; ++j) {
    pass.line("{} b{} = right[step * {} + across + {}];", type, j,
              tiling.side * tiling.block_columns + 1, j * tiling.side);
    for (int i = 0; i < tiling.block_rows; ++i) {
      const Text sum = fmt::format("sums[{}]", i * tiling.block_columns + j);
      const Text a = fmt::format("a{}", i);
      const Text b = fmt::format("b{}", j);
      pass.line("{} = {};", sum,
                sdk::is_floating(product.type)
                    ? fmt::format("kr_fma({}, {}, {})", a, b, sum)
                    : combine(KR_COMBINE_SUM, product.type, sum,
                              combine(KR_COMBINE_PRODUCT, product.type, a, b)));
    }
  }
  pass.line("}}");
}

void join_splits(Plan& plan, const Product& product, const Operand& partial, int64_t splits,
                 bool is_wide) {
  const int64_t count = product.batch * product.rows * product.columns;
  // Long runs are first folded onto their first split, so that the last pass has few to add.
  const int64_t apart = splits > kLongestLoop ? kLongestLoop : 1;
  for (const bool is_last : {false, true}) {
    if (!is_last && apart == 1) continue;
    Pass pass(plan, is_wide);
    const int buffer = pass.bind(partial, count * splits, !is_last);
    const int64_t groups = pass.take_threads(count * (is_last ? 1 : divide_up(splits, apart)));
    pass.line("Index count = {};\nIndex gap = {};", pass.index(count),
              pass.index(is_last ? apart : 1));
    pass.line("Index first = id / count * {};\nid %= count;", kLongestLoop);
    pass.line("Index end = min(first + gap * {}, {});\n{} total0 = TO({}, 0);", kLongestLoop,
              pass.index(splits), value_type(product.type), value_type(product.type));
    pass.line(
        "for (Index split = first; split < end; split += gap) total0 = {};",
        combine(KR_COMBINE_SUM, product.type, "total0", pass.load(buffer, "split * count + id")));
    if (is_last) {
      pass.unravel("id", Dims{product.batch, product.rows, product.columns}, "p");
      pass.line("Index batch = p0;\nIndex row = p1;\nIndex column = p2;");
      product.output(pass);
    } else {
      pass.line("{}", pass.store(buffer, "first * count + id", "total0"));
    }
    pass.finish(groups);
  }
}

}  // namespace

void plan_product(Plan& plan, const Product& product) {
  const Tiling tiling(product, plan.device().limits());
  const int64_t count = product.batch * product.rows * product.columns;
  const bool is_wide = product.is_wide || count * tiling.splits > 1 << 30;
  const int block = tiling.block_rows * tiling.block_columns;
  const char* type = value_type(product.type);
  const Dims grid = {tiling.splits, product.batch, tiling.tiles_down, tiling.tiles_across};

  Pass pass(plan, is_wide);
  pass.line("if (TO(Index, GROUP_ID) >= {}) return;", pass.index(sdk::product(grid)));
  pass.line("int me = TO(int, LOCAL_ID);\nint down = me / {0};\nint across = me % {0};",
            tiling.side);
  pass.unravel("TO(Index, GROUP_ID)", grid, "g");
  pass.line("Index batch = g1;\nIndex first_row = g2 * {};\nIndex first_column = g3 * {};",
            tiling.side * tiling.block_rows, tiling.side * tiling.block_columns);
  pass.line("Index rows = {};\nIndex columns = {};\nIndex run = {};", pass.index(product.rows),
            pass.index(product.columns), pass.index(tiling.run));
  pass.line("Index end = min((g0 + 1) * run, {});\n{} sums[{}];", pass.index(product.depth), type,
            block);
  for (int i = 0; i < block; ++i) pass.line("sums[{}] = TO({}, 0);", i, type);
  pass.line("for (Index start = g0 * run; start < end; start += {}) {{", tiling.slab);
  load_slab(pass, product, tiling, true);
  load_slab(pass, product, tiling, false);
  pass.line("BARRIER();");
  multiply_slabs(pass, product, tiling);
  pass.line("BARRIER();\n}}");

  pass.line("UNROLL for (int i = 0; i < {}; ++i) {{", block);
  pass.line(
      "Index row = first_row + down + i / {0} * {1};\nIndex column = first_column + across + i % "
      "{0} * {1};",
      tiling.block_columns, tiling.side);
  pass.line("{} total0 = sums[i];\nif (row < rows && column < columns) {{", type);
  std::optional<Operand> partial;
  if (tiling.splits == 1) {
    product.output(pass);
  } else {
    partial = plan.add_scratch(product.type, count * tiling.splits, {});
    const Text at =
        fmt::format("g0 * {} + (batch * rows + row) * columns + column", pass.index(count));
    pass.line("{}", pass.store(pass.bind(*partial, count * tiling.splits, true), at, "total0"));
  }
  pass.line("}}\n}}");
  pass.finish(sdk::product(grid));
  if (partial) join_splits(plan, product, *partial, tiling.splits, is_wide);
}

}  // namespace keyrail::gpu
