#include "kernels.hpp"

namespace keyrail::gpu {
namespace {

constexpr int kSource = 0;
constexpr int kIndex = 1;
constexpr int kOutput = 2;

/// Binds the operands in order. `indexed` reaches further, by the index.
Pass indexing_pass(Plan& plan, const Space& space, int indexed, int64_t reach) {
  Pass pass(plan, space.is_wide() || space.operands[indexed].extent(space.sizes) + reach > 1 << 30);
  for (const int i : {kSource, kIndex, kOutput}) {
    pass.bind(space.operands[i], space.operands[i].extent(space.sizes) + (i == indexed ? reach : 0),
              i == kOutput);
  }
  return pass;
}

/// Opens the block that runs if the index at `at` is in range. There, `moved` is its offset.
void check_index(Pass& pass, const Text& at, int64_t extent, int64_t step) {
  pass.line("i64 index = {};\ni64 extent = {};", pass.load(kIndex, at),
            pass.constant(KR_INT64, {.integer = extent}));
  pass.line("if (index < 0L || index >= extent) {} else {{",
            pass.fail(KR_INDEX_ERROR, "index {} is out of range for size {}", "index", "extent"));
  pass.line("Index moved = TO(Index, index) * {};", pass.index(step));
}

int64_t reach_of(int64_t extent, int64_t step) { return std::max<int64_t>(extent - 1, 0) * step; }

/// The dimensions in which the output moves, or else those in which it stays.
Space part_of(const Space& space, bool moving) {
  Space part = space;
  for (int d = space.rank(); d-- > 0;) {
    if ((space.operands[kOutput].strides[d] != 0) == moving) continue;
    part.sizes.erase(part.sizes.begin() + d);
    for (Operand& operand : part.operands) operand.strides.erase(operand.strides.begin() + d);
  }
  pad_rank(part, 0, part.rank(), moving ? 2 : 1);
  return part;
}

}  // namespace

void plan_gather(Plan& plan, Space space, int64_t extent, int64_t step) {
  pad_rank(space, 0, space.rank(), 3);
  Pass pass = indexing_pass(plan, space, kSource, reach_of(extent, step));
  const int64_t groups = pass.take_threads(space.count(0, space.rank()));
  pass.unravel("id", space.sizes, "c");
  const auto at = [&](int operand) { return pass.offset("c", space.operands[operand].strides); };
  check_index(pass, at(kIndex), extent, step);
  pass.line("{}\n}}",
            pass.store(kOutput, at(kOutput), pass.load(kSource, "moved + " + at(kSource))));
  pass.finish(groups);
}

// Without atomics, so that collisions resolve in one order. A thread walks all the positions that
// may collide. To share the walk out, each of several threads takes the indices of one residue
// class.
void plan_scatter(Plan& plan, const Space& space, int64_t extent, int64_t step,
                  kr_combiner combiner) {
  const Space apart = part_of(space, true);
  const Space colliding = part_of(space, false);
  const int64_t places = apart.count(0, apart.rank());
  const int64_t walk = colliding.count(0, colliding.rank());
  const int64_t owners = std::max<int64_t>(
      std::min({plan.device().limits().parallelism / places, extent, walk / 16}), 1);
  const kr_dtype dtype = space.operands[kOutput].dtype;

  Pass pass = indexing_pass(plan, space, kOutput, reach_of(extent, step));
  const int64_t groups = pass.take_threads(places * owners);
  pass.line("Index places = {};\nIndex owners = {};", pass.index(places), pass.index(owners));
  pass.unravel("id % places", apart.sizes, "c");
  for (const int i : {kSource, kIndex, kOutput})
    pass.line("Index base{} = {};", i, pass.offset("c", apart.operands[i].strides));
  pass.line("Index first = {} * {};", pass.round(), kLongestLoop);
  pass.line("for (Index turn = first; turn < min(first + {}, {}); ++turn) {{", kLongestLoop,
            pass.index(walk));
  pass.unravel("turn", colliding.sizes, "r");
  const auto at = [&](int i) {
    return fmt::format("base{} + {}", i, pass.offset("r", colliding.operands[i].strides));
  };
  check_index(pass, at(kIndex), extent, step);
  pass.line("if (TO(Index, index) % owners == id / places) {{\nIndex target = base{} + moved;",
            kOutput);
  pass.line("{0} old = {1};\n{0} x = {2};", value_type(dtype), pass.load(kOutput, "target"),
            pass.load(kSource, at(kSource)));
  pass.line("{}\n}}\n}}\n}}", pass.store(kOutput, "target", combine(combiner, dtype, "old", "x")));
  pass.finish(groups, divide_up(walk, kLongestLoop));
}

}  // namespace keyrail::gpu
