#include "primitives/map.hpp"

#include <algorithm>

#include "primitives/primitives.hpp"

namespace keyrail::cpu {
namespace {

/// The dimension that tiles should take their rows from: one along which a transposed operand is
/// contiguous, so that all of each cache line is used while it is there.
int row_dimension(const Space& space) {
  const int last = space.rank() - 1;
  for (int slot = 0; slot < space.operand_count(); ++slot) {
    if (space.operands[slot].role == KR_ROLE_INDEX || space.dims[last].strides[slot] <= 1) continue;
    for (int d = last - 1; d >= 0; --d) {
      if (space.dims[d].strides[slot] == 1) return d;
    }
  }
  return last - 1;
}

class MapKernel final : public sdk::Kernel {
 public:
  explicit MapKernel(const kr_primitive& primitive)
      : map_(Program::of(primitive.program), Space::of(primitive)) {}

  void launch(sdk::Launch launch) override {
    const kr_buffer* buffers = launch.raw().buffers;
    map_.run(launch.raw().scalars, [buffers](int slot) { return cursor_at(buffers[slot]); });
  }

 private:
  Map map_;
};

}  // namespace

Map::Map(const Program& program, Space space) : Map(program, arrange(program, std::move(space))) {}

Map::Map(const Program& program, const Arranged& arranged)
    : routine_(program, arranged.space),
      walk_(arranged.space.slice(0, arranged.space.rank() - 2)),
      threads_(useful_threads(arranged.space.numel() * routine_.cost())) {
  const Tiling& tiling = routine_.tiling();
  walk_.add_axis(tiling.down, tiling.rows);
  walk_.add_axis(tiling.across, tiling.columns);
}

Map::Arranged Map::arrange(const Program& program, Space space) {
  program.forget_unused(space);
  space.merge();
  space.pad(2);
  const auto rows = space.dims.begin() + row_dimension(space);
  std::rotate(rows, rows + 1, space.dims.end() - 1);
  return {std::move(space)};
}

Map Map::copy(Space space) {
  const kr_dtype from = sdk::widened(space.operands[0].dtype);
  const kr_dtype to = sdk::widened(space.operands[1].dtype);
  Program program;
  int value = program.add(KR_OP_LOAD, from, 0);
  if (to != from) value = program.add(KR_OP_CAST, to, -1, value);
  program.add(KR_OP_STORE, to, 1, value);
  std::ranges::stable_sort(space.dims, std::greater{},
                           [](const Dimension& dim) { return dim.strides[1]; });
  return {program, std::move(space)};
}

void Map::run_copy(const void* from, void* to) const {
  run(nullptr, [=](int slot) { return cursor_at(slot == 0 ? from : to); });
}

Program epilogue_program(const kr_program& epilogue, int first_slot) {
  Program program = Program::of(epilogue);
  for (kr_instruction& instruction : program.instructions) {
    if (instruction.opcode != KR_OP_ACCUMULATOR) continue;
    instruction.opcode = KR_OP_LOAD;
    instruction.slot += first_slot;
  }
  return program;
}

sdk::KernelPtr prepare_map(const kr_primitive& primitive) {
  if (sdk::KernelPtr kernel = prepare_flag_map(primitive)) return kernel;
  return std::make_unique<MapKernel>(primitive);
}

}  // namespace keyrail::cpu
