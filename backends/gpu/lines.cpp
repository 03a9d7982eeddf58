// The primitives that work along the last dimension.
#include <bit>

#include "kernels.hpp"

namespace keyrail::gpu {
namespace {

constexpr int64_t kChunk = 64;

/// Binds the operands in order, and declares for each `baseN` and `stepN` of the thread's line.
/// Threads are numbered as `line` and `part`.
int64_t begin_lines(Pass& pass, const Space& space, int64_t parts) {
  const int outer = space.rank() - 1;
  const int64_t groups = pass.take_threads(space.count(0, outer) * parts);
  pass.line("Index parts = {};\nIndex line = id / parts;\nIndex part = id - line * parts;",
            pass.index(parts));
  pass.line("Index size = {};", pass.index(space.sizes.back()));
  pass.unravel("line", std::span(space.sizes).first(outer), "c");
  for (const Operand& operand : space.operands) {
    const int i =
        pass.bind(operand, operand.extent(space.sizes), &operand != space.operands.data());
    pass.line("Index base{0} = {1};\nIndex step{0} = {2};", i,
              pass.offset("c", std::span(operand.strides).first(outer)),
              pass.index(operand.strides.back()));
  }
  return groups;
}

Text along(int operand, std::string_view position) {
  return fmt::format("base{0} + ({1}) * step{0}", operand, position);
}

}  // namespace

// Each thread scans a chunk. The chunks' totals are scanned first, by the same means.
void plan_scan(Plan& plan, Space space, kr_combiner combiner) {
  pad_rank(space, 0, space.rank() - 1, 2);
  const kr_dtype type = sdk::widened(space.operands[0].dtype);
  const int64_t chunks = divide_up(space.sizes.back(), kChunk);
  Dims sizes = space.sizes;
  sizes.back() = chunks;
  const int64_t count = sdk::product(sizes);
  const Operand totals = plan.add_scratch(type, count, dense_strides(sizes));
  const Operand running = plan.add_scratch(type, count, dense_strides(sizes));
  for (const bool is_last : {false, true}) {
    if (!is_last && chunks == 1) continue;
    Pass pass(plan, space.is_wide());
    const int64_t groups = begin_lines(pass, space, chunks);
    const int carried = pass.bind(is_last ? running : totals, count, !is_last);
    pass.line("Index first = part * {};\n{} total = {};", kChunk, value_type(type),
              pass.load(0, along(0, "first")));
    if (is_last) {
      pass.line("if (part > 0) {{ {} before = {}; total = {}; }}", value_type(type),
                pass.load(carried, "id - 1"), combine(combiner, type, "before", "total"));
    }
    pass.line("for (Index i = first; i < min(first + {}, size); ++i) {{", kChunk);
    pass.line("if (i > first) {{ {} x = {}; total = {}; }}", value_type(type),
              pass.load(0, along(0, "i")), combine(combiner, type, "total", "x"));
    pass.line("{}\n}}", is_last ? pass.store(1, along(1, "i"), "total") : "");
    if (!is_last) pass.line("{}", pass.store(carried, "id", "total"));
    pass.finish(groups);
    if (!is_last) plan_scan(plan, {sizes, {totals, running}}, combiner);
  }
}

// A merge sort of positions. In each round every element finds its place by a binary search in the
// neighbouring run, which keeps equal elements in order.
void plan_sort(Plan& plan, Space space, bool descending) {
  pad_rank(space, 0, space.rank() - 1, 2);
  const char* type = value_type(space.operands[0].dtype);
  const int64_t count = space.count(0, space.rank());
  const int rounds =
      std::max<int>(std::bit_width(static_cast<std::uint64_t>(space.sizes.back() - 1)), 1);
  const bool is_wide = space.is_wide() || count > 1 << 29;
  const auto less = [&](const char* a, const char* b) {
    if (space.operands[0].dtype == KR_BOOL) return fmt::format("(!{} && {})", a, b);
    return fmt::format("({0} < {1} || ({1} != {1} && {0} == {0}))", a, b);
  };

  Pass pass(plan, is_wide);
  const int64_t groups = begin_lines(pass, space, space.sizes.back());
  const int order =
      pass.bind(plan.add_scratch(is_wide ? KR_INT64 : KR_INT32, 2 * count, {}), 2 * count, true);
  pass.line("Index turn = {};\nIndex count = {};\nIndex width = TO(Index, 1) << turn;",
            pass.round(), pass.index(count));
  pass.line(
      "Index from = (turn & 1) * count + line * size;\nIndex to = (1 - (turn & 1)) * count + line "
      "* size;");
  const auto position = [&](const char* place) {
    return fmt::format("(turn == 0 ? {} : {})", place,
                       pass.load(order, fmt::format("from + {}", place)));
  };
  pass.line("Index mine = {};\n{} x = {};", position("part"), type, pass.load(0, along(0, "mine")));
  pass.line(
      "Index own = part & -width;\nIndex start = min(own ^ width, size);\nbool is_later = start < "
      "own;");
  pass.line(
      "Index low = start;\nIndex high = min(start + width, size);\nwhile (low < high) {{\nIndex "
      "middle = (low + high) >> 1;");
  pass.line("{} y = {};\nbool descending = {};", type, pass.load(0, along(0, position("middle"))),
            pass.constant(KR_BOOL, {.integer = descending ? 1 : 0}));
  pass.line("bool is_before = descending ? {0} : {1};\nbool is_after = descending ? {1} : {0};",
            less("x", "y"), less("y", "x"));
  pass.line("if (is_later ? !is_after : is_before) low = middle + 1; else high = middle;\n}}");
  pass.line("Index place = (own & ~width) + (part - own) + (low - start);");
  pass.line("if (turn + 1 < {}) {{ {} }} else {{ {} {} }}", pass.index(rounds),
            pass.store(order, "to + place", "mine"), pass.store(1, along(1, "place"), "x"),
            pass.store(2, along(2, "place"), "mine"));
  pass.finish(groups, rounds);
}

}  // namespace keyrail::gpu
