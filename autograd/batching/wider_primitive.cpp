// Every primitive takes any number of leading dimensions, so one rule batches them all.
#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/lowering.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "batching/rules.hpp"

namespace keyrail::autograd {
namespace {

/// Gives each example a seed of its own, as far from the next as can be.
void vary_seed(Primitive& primitive, int seed, IntList batch) {
  const auto use = std::ranges::find(primitive.scalars, seed, &ScalarUse::position);
  if (use == primitive.scalars.end()) return;
  Dims strides = contiguous_strides(batch);
  strides.resize(primitive.sizes.size(), 0);
  const int example = static_cast<int>(primitive.operands.size());
  primitive.operands.push_back({KR_ROLE_INDEX, int64, strides});
  std::vector<kr_instruction> code;
  std::vector<int> values;
  const auto emit = [&](kr_opcode opcode, int a, int b, int slot = 0, int64_t immediate = 0) {
    code.push_back({opcode, KR_INT64, a, b, -1, slot, {immediate}});
    return static_cast<int>(code.size()) - 1;
  };
  for (kr_instruction each : primitive.program.instructions) {
    for (int32_t* argument : {&each.a, &each.b, &each.c}) {
      if (*argument >= 0) *argument = values[*argument];
    }
    code.push_back(each);
    values.push_back(static_cast<int>(code.size()) - 1);
    if (each.opcode != KR_OP_SCALAR || each.slot != use - primitive.scalars.begin()) continue;
    const int number = emit(KR_OP_LOAD, -1, -1, example);
    const int step = emit(KR_OP_CONSTANT, -1, -1, 0, static_cast<int64_t>(kSeedStep));
    values.back() = emit(KR_OP_ADD, values.back(), emit(KR_OP_MUL, number, step));
  }
  primitive.program.instructions = std::move(code);
}

bool has_elements(Span<TensorHandle> outputs) {
  return std::ranges::any_of(outputs, [](const TensorHandle& each) { return each.numel() > 0; });
}

/// Examples of one column each are better taken as the rows of one product.
void transpose_if_better(Primitive& product, std::size_t rank) {
  const std::size_t n = product.sizes.size() - 2;
  const bool shares_left = std::ranges::count(IntList(product.operands[0].strides).first(rank),
                                              0) == static_cast<std::ptrdiff_t>(rank);
  if (!shares_left || product.sizes[n] != 1) return;
  std::swap(product.operands[0], product.operands[1]);
  std::swap(product.sizes[n - 1], product.sizes[n]);
  for (Operand& operand : product.operands) std::swap(operand.strides[n - 1], operand.strides[n]);
}

/// Takes an operator's arguments with leading dimensions, and after them the sizes of those.
class WiderOperator final : public Operator {
 public:
  WiderOperator(const Operator& op, const char* name)
      : Operator({.name = name,
                  .schema = op.definition().schema,
                  .written = op.definition().written,
                  .scalars = op.definition().scalars,
                  .selects_code = op.definition().selects_code,
                  .lower = lower,
                  .decompose = [](const Call& call) { call.results.push_back({}); }}),
        op_(op) {}

 private:
  static void lower(Lowering& lowering) {
    static_cast<const WiderOperator&>(lowering.op()).widen(lowering);
  }

  void widen(Lowering& outer) const {
    const Span<Arg> args = outer.args().drop_last(1);
    const IntList batch = outer.args().back().ints();
    const ConvertedArgs example(args, [&](const TensorImpl& all, std::size_t /*position*/) {
      const Geometry geometry{IntList(all.sizes).drop_first(batch.size()),
                              IntList(all.strides).drop_first(batch.size())};
      return Tensor(
          make_ref<TensorImpl>(geometry, element_count(geometry.sizes), all.dtype, all.device));
    });
    Lowering inner(op_, example.args, outer.device());
    const Definition& definition = op_.definition();
    definition.lower(inner);
    if (!inner.primitive && (definition.written != 0 || has_elements(inner.new_outputs()))) return;
    if (definition.written != 0 && !inner.new_outputs().empty()) return;
    if (definition.form == Definition::Form::kInPlace && inner.primitive->kind != KR_MAP) return;

    std::vector<Place> outputs;
    for (const TensorHandle& output : inner.new_outputs()) {
      Dims strides = contiguous_strides(batch);
      for (int64_t& stride : strides) stride *= output.numel();
      outputs.push_back(outer.add_output(join(batch, output.sizes()),
                                         join(strides, output.strides()), output.dtype()));
    }
    if (!inner.primitive) return;
    Primitive& primitive = outer.primitive.emplace(std::move(*inner.primitive));
    primitive.sizes = join(batch, primitive.sizes);
    for (Operand& operand : primitive.operands) {
      Dims leading(batch.size(), 0);
      if (operand.position >= 0) {
        const Place place = operand.position < std::ssize(args)
                                ? outer.input(operand.position)
                                : outputs[operand.position - args.size()];
        leading = place.strides().first(batch.size());
        operand.position = place.position;
      }
      operand.strides = join(leading, operand.strides);
    }
    check(primitive.sizes.size() <= KR_MAX_RANK, "under vmap there are too many dimensions");
    if (const int seed = seed_position(op_); seed >= 0) vary_seed(primitive, seed, batch);
    if (primitive.kind == KR_MATMUL) transpose_if_better(primitive, batch.size());
  }

  const Operator& op_;
};

const Operator& wider(const Operator& op) {
  thread_local std::unordered_map<const Operator*, const Operator*> at_hand;
  const Operator*& found = at_hand[&op];
  if (found != nullptr) return *found;
  // Routes and plans refer to operators, so these are never freed.
  static constinit std::mutex mutex;
  static auto& all =
      *new std::unordered_map<const Operator*,
                              std::pair<std::string, std::unique_ptr<WiderOperator>>>;
  const std::lock_guard lock(mutex);
  auto& [name, wide] = all[&op];
  if (!wide) {
    name = fmt::format("vmap_{}", op.name());
    wide = std::make_unique<WiderOperator>(op, name.c_str());
  }
  return *(found = wide.get());
}

}  // namespace

int seed_position(const Operator& op) {
  if (std::popcount(op.definition().scalars) < 2) return -1;
  const int first = std::countr_zero(op.definition().scalars);
  const std::vector<Parameter>& parameters = op.schema().parameters;
  return parameters[first].name == "seed" && parameters[first + 1].name == "counter" ? first : -1;
}

bool try_wider_primitive(const Call& call, Span<Axis> axes) {
  ConvertedArgs all(call.args, [&](const TensorImpl& tensor, std::size_t /*position*/) {
    return examples_of(tensor, axes);
  });
  Dims batch;
  for (const Axis& axis : axes) batch.push_back(axis.size);
  all.args.push_back(IntList(batch));
  Results results;
  Call{wider(call.op), all.args, results, call.keys}.redispatch();
  // It declines with an undefined result, or with none where there should be some.
  if (results.empty() ? call.op.definition().written == 0 : !results[0].defined()) return false;
  for (const TensorHandle& result : results) call.results.push_back(as_batch(result.impl(), axes));
  return true;
}

}  // namespace keyrail::autograd
