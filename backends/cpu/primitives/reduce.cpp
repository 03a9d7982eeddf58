// The reduce primitive: a reduction into totals, then the epilogue as a map over them.
#include <optional>

#include "primitives/map.hpp"
#include "primitives/primitives.hpp"
#include "primitives/reduction.hpp"

namespace keyrail::cpu {
namespace {

/// Totals up to this size go on the stack, which spares the host an allocation.
constexpr int64_t kStackBytes = 16 * 1024;

/// The output that can hold the only accumulator as it is, because the epilogue just stores it.
std::optional<int> plain_output(const kr_program& epilogue, const Space& kept) {
  const auto code = sdk::instructions(epilogue);
  if (code.size() != 2 || code[0].opcode != KR_OP_ACCUMULATOR || code[1].opcode != KR_OP_STORE) {
    return std::nullopt;
  }
  const int slot = code[1].slot;
  const bool fits = kept.operands[slot].dtype == register_type(code[0].type) && kept.is_dense(slot);
  return fits ? std::optional(slot) : std::nullopt;
}

class ReduceKernel final : public sdk::Kernel {
 public:
  ReduceKernel(const kr_primitive& primitive, Space kept, Space reduced)
      : reduction_(Program::of(primitive.program), kept, std::move(reduced)),
        first_total_(kept.operand_count()) {
    const std::vector<Accumulated>& totals = reduction_.accumulated();
    if (totals.size() == 1) output_ = plain_output(primitive.epilogue, kept);
    if (output_) return;

    total_bytes_ = reduction_.totals_offset(totals.size());
    for (std::size_t i = 0; i < totals.size(); ++i) {
      while (std::ssize(offsets_) <= totals[i].slot) {
        kept.add_dense({KR_INT32});
        offsets_.push_back(0);
      }
      kept.operands[first_total_ + totals[i].slot].dtype = register_type(totals[i].type);
      offsets_[totals[i].slot] = reduction_.totals_offset(i);
    }
    epilogue_.emplace(epilogue_program(primitive.epilogue, first_total_), std::move(kept));
  }

  int64_t scratch_bytes() const override {
    return reduction_.scratch_bytes() + (total_bytes_ > kStackBytes ? total_bytes_ : 0);
  }

  void launch(sdk::Launch launch) override {
    const Cursor scratch = cursor_at(launch.scratch());
    if (output_) return reduction_.run(launch.raw(), cursor_at(launch.buffer(*output_)), scratch);
    if (total_bytes_ > kStackBytes) return finish(launch, scratch + reduction_.scratch_bytes());
    with_stack<std::byte>(total_bytes_,
                          [&](std::byte* stack) { finish(launch, cursor_at(stack)); });
  }

 private:
  [[gnu::noinline]] void finish(sdk::Launch launch, Cursor totals) const {
    reduction_.run(launch.raw(), totals, cursor_at(launch.scratch()));
    epilogue_->run(launch.raw().scalars, [&](int slot) {
      return slot < first_total_ ? cursor_at(launch.buffer(slot))
                                 : totals + offsets_[slot - first_total_];
    });
  }

  Reduction reduction_;
  std::optional<int> output_;
  int first_total_;
  int64_t total_bytes_ = 0;
  std::vector<int64_t> offsets_;  // of each accumulator's totals
  std::optional<Map> epilogue_;
};

}  // namespace

sdk::KernelPtr prepare_reduce(const kr_primitive& primitive) {
  const Space space = Space::of(primitive);
  const int kept = primitive.rank - primitive.reduced_rank;
  return std::make_unique<ReduceKernel>(primitive, space.slice(0, kept),
                                        space.slice(kept, primitive.rank));
}

}  // namespace keyrail::cpu
