// Maps from one or two masks to a third. Registers would hold each flag in four bytes, so these run
// on the bytes themselves, by the program's truth table.
#include "isa.hpp"
#include "primitives/map.hpp"
#include "primitives/primitives.hpp"

namespace keyrail::cpu {
namespace {

struct Slots {
  int first;
  int second;
  int output;
};

TruthTable tabulate(const kr_primitive& primitive, Slots slots) {
  Space space = Space::of(primitive);
  space.dims[0].size = 4;
  const TruthTable first{0, 0, 1, 1};
  const TruthTable second{0, 1, 0, 1};
  TruthTable table{};
  Map(Program::of(primitive.program), space).run(nullptr, [&](int slot) {
    return cursor_at(slot == slots.output ? &table : slot == slots.first ? &first : &second);
  });
  return table;
}

class FlagMap final : public sdk::Kernel {
 public:
  FlagMap(const kr_primitive& primitive, Slots slots)
      : slots_(slots),
        table_(tabulate(primitive, slots)),
        count_(primitive.sizes[0]),
        threads_(useful_threads(count_)) {}

  void launch(sdk::Launch launch) override {
    parallel_for(count_, threads_, [&](Share share) {
      const auto at = [&](int slot) { return launch.data<std::uint8_t>(slot) + share.begin; };
      isa().combine_flags(table_, at(slots_.first), at(slots_.second), at(slots_.output),
                          share.end - share.begin);
    });
  }

 private:
  Slots slots_;
  TruthTable table_;
  int64_t count_;
  int threads_;
};

}  // namespace

sdk::KernelPtr prepare_flag_map(const kr_primitive& primitive) {
  std::vector<int> inputs;
  std::vector<int> outputs;
  for (int slot = 0; slot < primitive.operand_count; ++slot) {
    const kr_operand& operand = primitive.operands[slot];
    if (primitive.rank != 1 || operand.dtype != KR_BOOL || operand.strides[0] != 1) return nullptr;
    (operand.role == KR_ROLE_OUTPUT ? outputs : inputs).push_back(slot);
  }
  for (const kr_instruction& instruction : sdk::instructions(primitive.program)) {
    if (instruction.opcode == KR_OP_SCALAR || instruction.opcode == KR_OP_CHECK) return nullptr;
  }
  if (inputs.empty() || inputs.size() > 2 || outputs.size() != 1) return nullptr;
  return std::make_unique<FlagMap>(primitive, Slots{inputs.front(), inputs.back(), outputs[0]});
}

}  // namespace keyrail::cpu
