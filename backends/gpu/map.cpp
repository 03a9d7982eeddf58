#include "kernels.hpp"

namespace keyrail::gpu {
namespace {

using Step = std::function<void(sdk::Launch)>;

Step by_element(Plan& plan, const Space& space, const Program& program) {
  Pass pass(plan, space.is_wide());
  Emitter emitter(pass, space, {&program});
  const int64_t groups = pass.take_threads(space.count(0, space.rank()));
  pass.unravel("id", space.sizes, "c");
  emitter.locate("at", "", "c", 0, space.rank());
  emitter.emit(program);
  return pass.compile(groups);
}

bool is_packed(const Operand& operand) { return operand.strides.back() != 0; }

bool can_pack(const Space& space) {
  return space.sizes.back() % 4 == 0 &&
         std::ranges::all_of(space.operands, [](const Operand& operand) {
           if (operand.role == KR_ROLE_INDEX) return false;
           return !is_packed(operand) ||
                  (sdk::size_of(operand.dtype) == 4 && operand.strides.back() == 1 &&
                   std::all_of(operand.strides.begin(), operand.strides.end() - 1,
                               [](int64_t stride) { return stride % 4 == 0; }));
         });
}

/// Each thread moves 16 bytes at a time.
Step by_fours(Plan& plan, const Space& space, const Program& program) {
  Pass pass(plan, space.is_wide());
  Emitter emitter(pass, space, {&program});
  const int64_t groups = pass.take_threads(space.count(0, space.rank()) / 4);
  pass.unravel("id * 4", space.sizes, "c");
  emitter.locate("at", "", "c", 0, space.rank());
  const auto for_each = [&](auto visit) {
    for (int i = 0; i < std::ssize(space.operands); ++i) {
      const Operand& operand = space.operands[i];
      if (!emitter.uses(i)) continue;
      visit(
          i, operand,
          fmt::format("AT({}x4, {}, at{} >> 2)", value_type(operand.dtype), emitter.buffer(i), i));
    }
  };
  for_each([&](int i, const Operand& operand, const Text& pack) {
    if (!is_packed(operand))
      return pass.line("{} pack{} = {};", value_type(operand.dtype), i,
                       pass.load(emitter.buffer(i), fmt::format("at{}", i)));
    pass.line("{}x4 pack{}{};", value_type(operand.dtype), i,
              operand.role == KR_ROLE_OUTPUT ? "" : " = " + pack);
  });
  for (const char* lane : {".x", ".y", ".z", ".w"}) emitter.emit(program, lane);
  for_each([&](int i, const Operand& operand, const Text& pack) {
    if (operand.role == KR_ROLE_OUTPUT) pass.line("{} = pack{};", pack, i);
  });
  return pass.compile(groups);
}

}  // namespace

int pad_rank(Space& space, int begin, int rank, int wanted) {
  const int added = std::max(wanted - rank, 0);
  space.sizes.insert(space.sizes.begin() + begin, added, 1);
  for (Operand& operand : space.operands)
    operand.strides.insert(operand.strides.begin() + begin, added, 0);
  return rank + added;
}

void plan_map(Plan& plan, Space space, const Program& program) {
  if (plan.is_small() || !can_pack(space)) {
    if (plan.is_small()) pad_rank(space, 0, space.rank(), 3);
    return plan.add_step(by_element(plan, space, program));
  }
  // Alignment shows only at a launch, and the kernel for its lack is compiled if that ever happens.
  plan.add_step([&plan, space, program, packed = by_fours(plan, space, program),
                 unpacked = Step()](sdk::Launch launch) mutable {
    const bool is_aligned = std::ranges::all_of(space.operands, [&](const Operand& operand) {
      return !is_packed(operand) || operand.locate(launch).offset % 16 == 0;
    });
    if (!is_aligned && !unpacked) unpacked = by_element(plan, space, program);
    (is_aligned ? packed : unpacked)(launch);
  });
}

}  // namespace keyrail::gpu
