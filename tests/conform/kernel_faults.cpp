// Plants faults by changing a primitive before the reference sees it, or by meddling around a
// launch.
#include <unistd.h>

#include <cmath>
#include <cstring>

#include "memory.hpp"
#include "primitives.hpp"
#include "queued.hpp"

namespace queued {
namespace {

using std::int64_t;

class LambdaKernel final : public sdk::Kernel {
 public:
  explicit LambdaKernel(std::function<void(sdk::Launch)> body) : body_(std::move(body)) {}
  void launch(sdk::Launch launch) override { body_(launch); }

 private:
  std::function<void(sdk::Launch)> body_;
};

float* floats(sdk::Launch launch, int slot) {
  return reinterpret_cast<float*>(reference::locate(launch.buffer(slot)));
}

std::vector<kr_instruction> with_faults(const kr_program& program, int output) {
  std::vector<kr_instruction> result;
  std::vector<int> new_id;
  const auto emit = [&](kr_opcode opcode, kr_dtype type, int a = -1, int b = -1, int c = -1,
                        double real = 0) {
    result.push_back({opcode, type, a, b, c, 0, {.real = real}});
    return static_cast<int>(result.size()) - 1;
  };
  const auto constant = [&](kr_dtype type, double value) {
    return emit(KR_OP_CONSTANT, type, -1, -1, -1, value);
  };
  for (kr_instruction step : sdk::instructions(program)) {
    for (int32_t* id : {&step.a, &step.b, &step.c}) *id = *id < 0 ? -1 : new_id[*id];
    const auto is = [&](kr_opcode opcode, const char* fault) {
      return step.opcode == opcode && has_fault(fault);
    };
    const kr_dtype type = step.type;
    result.push_back(step);
    const int id = static_cast<int>(result.size()) - 1;
    if (is(KR_OP_MAX, "drops_nan"))
      emit(KR_OP_SELECT, type, emit(KR_OP_LT, KR_BOOL, step.b, step.a), step.a, step.b);
    if (is(KR_OP_ABS, "passes_integers_through_float"))
      emit(KR_OP_CAST, type, emit(KR_OP_CAST, KR_FLOAT32, id));
    if (is(KR_OP_EXP, "has_a_coarse_exp")) emit(KR_OP_MUL, type, id, constant(type, 1.00003));
    if (is(KR_OP_ROUND, "rounds_halves_up"))
      emit(KR_OP_FLOOR, type, emit(KR_OP_ADD, type, step.a, constant(type, 0.5)));
    if (is(KR_OP_SHR, "shifts_signs_in"))
      emit(KR_OP_NOT, type, emit(KR_OP_SHR, type, emit(KR_OP_NOT, type, step.a), step.b));
    if (is(KR_OP_ACCUMULATOR, "reads_its_output")) {
      const int old = emit(KR_OP_LOAD, type);
      result.back().slot = output;
      emit(KR_OP_FMA, type, old, constant(type, 0), id);
    }
    new_id.push_back(static_cast<int>(result.size()) - 1);
  }
  return result;
}

sdk::KernelPtr prepare_changed(kr_primitive primitive) {
  std::vector sizes(primitive.sizes, primitive.sizes + primitive.rank);
  std::vector operands(primitive.operands, primitive.operands + primitive.operand_count);
  std::vector<int64_t> dense(sizes.size(), 1);
  for (std::size_t d = sizes.size() - 1; d > 0; --d) dense[d - 1] = dense[d] * sizes[d];
  for (kr_operand& operand : operands) {
    const bool is_broadcast = std::count(operand.strides, operand.strides + primitive.rank, 0) > 0;
    const char* fault = is_broadcast                     ? "ignores_broadcasting"
                        : operand.role == KR_ROLE_OUTPUT ? "ignores_output_strides"
                                                         : "ignores_input_strides";
    if (primitive.kind == KR_MAP && has_fault(fault)) operand.strides = dense.data();
  }
  if (has_fault("skips_the_tail") && sizes.back() > 256) sizes.back() -= sizes.back() % 256;
  if (has_fault("trusts_indices")) primitive.extent += 1;
  if (has_fault("loses_colliding_updates") && primitive.kind == KR_SCATTER)
    primitive.combiner = KR_COMBINE_REPLACE;
  if (has_fault("only_sorts_upwards")) primitive.descending = 0;
  const std::vector<kr_instruction> program = with_faults(primitive.program, -1);
  const std::vector<kr_instruction> epilogue =
      with_faults(primitive.epilogue, primitive.operand_count - 1);
  primitive.sizes = sizes.data();
  primitive.operands = operands.data();
  primitive.program = {program.data(), std::ssize(program), primitive.program.messages};
  primitive.epilogue = {epilogue.data(), std::ssize(epilogue), primitive.epilogue.messages};
  return reference::prepare_primitive(primitive);
}

sdk::KernelPtr running_sum(const kr_primitive& primitive) {
  return std::make_unique<LambdaKernel>(
      [count = primitive.sizes[0], stride = primitive.operands[0].strides[0]](sdk::Launch launch) {
        float total = 0;
        for (int64_t i = 0; i < count; ++i) total += floats(launch, 0)[i * stride];
        *floats(launch, 1) = total;
      });
}

}  // namespace

sdk::KernelPtr prepare_primitive(const kr_primitive& primitive) {
  if (has_fault("has_a_narrow_accumulator") && primitive.operator_name == std::string_view("sum") &&
      primitive.kind == KR_REDUCE && primitive.rank == 1 &&
      primitive.operands[0].dtype == KR_FLOAT32) {
    return running_sum(primitive);
  }
  const int output = primitive.operand_count - 1;
  int64_t end = 1;
  for (int d = 0; d < primitive.rank; ++d)
    end += (primitive.sizes[d] - 1) * primitive.operands[output].strides[d];
  const int64_t width = sdk::size_of(primitive.operands[output].dtype);
  const std::shared_ptr<sdk::Kernel> kernel = prepare_changed(primitive);
  return std::make_unique<LambdaKernel>([=, kind = primitive.kind](sdk::Launch launch) {
    if (has_fault("crashes") && kind == KR_SORT) std::abort();
    if (has_fault("hangs") && kind == KR_SORT) pause();
    kernel->launch(launch);
    std::byte* first = reference::locate(launch.buffer(output));
    if (has_fault("writes_past_the_end")) first[end * width] = {};
    if (has_fault("writes_before_the_start")) first[-1] = {};
    if (has_fault("writes_whole_words") && width == 1) std::memset(first + end, 0, -end & 3);
    if (has_fault("overwrites_an_input") && kind == KR_SCAN)
      *reference::locate(launch.buffer(0)) ^= std::byte{1};
  });
}

sdk::KernelPtr prepare_softmax(const sdk::Call& call) {
  const sdk::Tensor input = call.tensor(0);
  if (input.dtype != KR_FLOAT32 || input.rank() != 1) return nullptr;
  return std::make_unique<LambdaKernel>(
      [count = input.sizes[0], stride = input.strides[0]](sdk::Launch launch) {
        const auto at = [&](int64_t i) { return floats(launch, 0)[i * stride]; };
        float shift = has_fault("overflows_in_softmax") ? 0 : at(0);
        for (int64_t i = 0; i < count && !has_fault("overflows_in_softmax"); ++i)
          shift = std::max(shift, at(i));
        float total = 0;
        for (int64_t i = 0; i < count; ++i) total += std::exp(at(i) - shift);
        for (int64_t i = 0; i < count; ++i) floats(launch, 1)[i] = std::exp(at(i) - shift) / total;
      });
}

}  // namespace queued
