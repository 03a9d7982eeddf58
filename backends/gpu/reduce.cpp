// A group's threads form a grid of outputs by lanes. Each lane adds up a short run, a tree joins
// the lanes, and further passes join the groups. The order is fixed, so a run repeats bit for bit.
#include <bit>
#include <cmath>

#include "kernels.hpp"

namespace keyrail::gpu {
namespace {

constexpr int64_t kRun = 64;  // also bounds the error of a running sum

kr_scalar identity(kr_combiner combiner, kr_dtype type) {
  const bool is_min = combiner == KR_COMBINE_MIN;
  if (combiner <= KR_COMBINE_PRODUCT) {
    const int unit = combiner == KR_COMBINE_PRODUCT ? 1 : 0;
    return sdk::is_floating(type) ? kr_scalar{.real = static_cast<double>(unit)}
                                  : kr_scalar{.integer = unit};
  }
  if (sdk::is_floating(type)) return {.real = is_min ? INFINITY : -INFINITY};
  const int64_t largest = type == KR_BOOL ? 1 : type == KR_INT32 ? INT32_MAX : INT64_MAX;
  return {.integer = is_min ? largest : type == KR_BOOL ? 0 : -largest - 1};
}

struct Grid {
  Grid(const Space& space, int kept_rank, const Program& program, int group_size)
      : outputs(space.count(0, kept_rank)), terms(space.count(kept_rank, space.rank())) {
    // Neighbouring threads should read neighbouring elements.
    lanes_are_adjacent = kept_rank == 0 ||
                         std::ranges::any_of(program.instructions, [&](const kr_instruction& step) {
                           return step.opcode == KR_OP_LOAD &&
                                  space.operands[step.slot].role != KR_ROLE_INDEX &&
                                  space.operands[step.slot].strides.back() == 1;
                         });
    const auto power_over = [](int64_t count) {
      return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
    };
    const int64_t room =
        lanes_are_adjacent ? group_size : group_size / std::min<int64_t>(power_over(outputs), 64);
    lanes = std::min(room, power_over(divide_up(terms, 8)));
    splits = divide_up(terms, lanes * kRun);
    blocks = divide_up(outputs, group_size / lanes);
  }

  int64_t outputs;
  int64_t terms;
  bool lanes_are_adjacent;
  int64_t lanes;
  int64_t splits;  ///< groups per block of outputs
  int64_t blocks;
};

void join_lanes(Pass& pass, std::span<const kr_instruction> totals) {
  for (const kr_instruction& total : totals)
    pass.share(total.type, fmt::format("partial{}", total.slot), pass.group_size());
  pass.line("for (int gap = lanes >> 1; gap > 0; gap >>= 1) {{");
  for (const kr_instruction& total : totals)
    pass.line("if (lane >= gap && lane < 2 * gap) partial{0}[me] = total{0};", total.slot);
  pass.line("BARRIER();\nif (lane < gap) {{");
  for (const kr_instruction& total : totals) {
    const Text name = fmt::format("total{}", total.slot);
    pass.line(
        "{{ {} other = partial{}[me + gap * lane_step]; {} = {}; }}", value_type(total.type),
        total.slot, name,
        combine(static_cast<kr_combiner>(total.immediate.integer), total.type, name, "other"));
  }
  pass.line("}}\n}}");
}

}  // namespace

void plan_reduce(Plan& plan, Space space, int reduced_rank, const Program& program,
                 const Program& epilogue) {
  int kept_rank = space.rank() - reduced_rank;
  const Grid grid(space, kept_rank, program, plan.device().limits().group_size);
  if (plan.is_small()) {
    pad_rank(space, kept_rank, reduced_rank, 3);
    kept_rank = pad_rank(space, 0, kept_rank, 2);
  }
  std::vector<kr_instruction> totals = program.instructions;
  std::erase_if(totals, [](const kr_instruction& instruction) {
    return instruction.opcode != KR_OP_ACCUMULATE;
  });

  Pass pass(plan, space.is_wide());
  Emitter reader(pass, space, {&program});
  pass.line(
      "int me = TO(int, LOCAL_ID);\nint lanes = TO(int, {});\nint width = GROUP_SIZE / lanes;",
      pass.index(grid.lanes));
  pass.line("int lane_step = {} != 0 ? 1 : width;", pass.index(grid.lanes_are_adjacent ? 1 : 0));
  pass.line("int lane = me / lane_step % lanes;\nIndex splits = {};\nIndex outputs = {};",
            pass.index(grid.splits), pass.index(grid.outputs));
  pass.line("Index split = TO(Index, GROUP_ID) % splits;");
  pass.line(
      "Index id = TO(Index, GROUP_ID) / splits * width + (lane_step == 1 ? me / lanes : me % "
      "width);");
  for (const kr_instruction& total : totals) {
    pass.line("{} total{} = {};", value_type(total.type), total.slot,
              pass.constant(total.type, identity(static_cast<kr_combiner>(total.immediate.integer),
                                                 total.type)));
  }
  pass.unravel("id", std::span(space.sizes).first(kept_rank), "c");
  reader.locate("base", "", "c", 0, kept_rank);
  pass.line("Index end = id < outputs ? min((split + 1) * lanes * {}, {}) : TO(Index, 0);", kRun,
            pass.index(grid.terms));
  pass.line("for (Index term = split * lanes * {} + lane; term < end; term += lanes) {{", kRun);
  pass.unravel("term", std::span(space.sizes).subspan(kept_rank), "r");
  reader.locate("at", "base", "r", kept_rank, space.rank());
  reader.emit(program);
  pass.line("}}");
  join_lanes(pass, totals);
  pass.line("if (lane == 0 && id < outputs) {{");

  if (grid.splits == 1) {
    Emitter writer(pass, space, {&epilogue});
    writer.locate("at", "", "c", 0, kept_rank);
    writer.emit(epilogue);
    pass.line("}}");
    return pass.finish(grid.blocks);
  }

  // What is left is again a reduction: of the groups' totals.
  space.sizes.resize(kept_rank);
  space.sizes.push_back(grid.splits);
  for (Operand& operand : space.operands) {
    operand.strides.resize(kept_rank);
    operand.strides.push_back(0);
  }
  Program rest;
  for (const kr_instruction& total : totals) {
    const int64_t count = grid.outputs * grid.splits;
    const int loaded = rest.add(KR_OP_LOAD, total.type, static_cast<int>(space.operands.size()));
    rest.add(KR_OP_ACCUMULATE, total.type, total.slot, loaded, -1, total.immediate.integer);
    const Operand& partial = space.operands.emplace_back(
        plan.add_scratch(total.type, count, dense_strides(space.sizes)));
    pass.line("{}", pass.store(pass.bind(partial, count, true), "id * splits + split",
                               fmt::format("total{}", total.slot)));
  }
  pass.line("}}");
  pass.finish(grid.blocks * grid.splits);
  plan_reduce(plan, space, 1, rest, epilogue);
}

}  // namespace keyrail::gpu
