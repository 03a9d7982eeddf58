#include "emitter.hpp"

namespace keyrail::gpu {
namespace {

/// Formats of {0}, {1} and {2}, the arguments.
const char* floating_format(kr_opcode opcode) {
  switch (opcode) {
    case KR_OP_ADD: return "{0} + {1}";
    case KR_OP_SUB: return "{0} - {1}";
    case KR_OP_MUL: return "{0} * {1}";
    case KR_OP_DIV: return "kr_div({0}, {1})";
    case KR_OP_REM: return "kr_fmod({0}, {1})";
    case KR_OP_NEG: return "-{0}";
    case KR_OP_ABS: return "kr_abs({0})";
    case KR_OP_MIN: return "({0} < {1} || {0} != {0}) ? {0} : {1}";
    case KR_OP_MAX: return "({0} > {1} || {0} != {0}) ? {0} : {1}";
    case KR_OP_FMA: return "kr_fma({0}, {1}, {2})";
    case KR_OP_FLOOR: return "floor({0})";
    case KR_OP_TRUNC: return "trunc({0})";
    case KR_OP_ROUND: return "kr_round({0})";
    case KR_OP_SQRT: return "kr_sqrt({0})";
    case KR_OP_EXP: return "kr_exp({0})";
    case KR_OP_EXPM1: return "kr_expm1({0})";
    case KR_OP_LOG: return "kr_log({0})";
    case KR_OP_LOG1P: return "kr_log1p({0})";
    case KR_OP_SIN: return "kr_sin({0})";
    case KR_OP_COS: return "kr_cos({0})";
    case KR_OP_TANH: return "kr_tanh({0})";
    case KR_OP_ERF: return "kr_erf({0})";
    case KR_OP_POW: return "kr_pow({0}, {1})";
    case KR_OP_ATAN2: return "kr_atan2({0}, {1})";
    default: throw sdk::Error(KR_ERROR, fmt::format("opcode {} takes no floats", opcode));
  }
}

/// {3} is the width. Arithmetic is unsigned, where it wraps, and no division sees 0 or -1.
const char* integer_format(kr_opcode opcode) {
  switch (opcode) {
    case KR_OP_ADD: return "TO(u{3}, {0}) + TO(u{3}, {1})";
    case KR_OP_SUB: return "TO(u{3}, {0}) - TO(u{3}, {1})";
    case KR_OP_MUL: return "TO(u{3}, {0}) * TO(u{3}, {1})";
    case KR_OP_DIV:
      return "TO(u{3}, {0} / ({1} == 0 || {1} == -1 ? TO(i{3}, 1) : {1})) * TO(u{3}, {1} == 0 || "
             "{1} == -1 ? {1} : TO(i{3}, 1))";
    case KR_OP_REM:
      return "{1} == 0 || {1} == -1 ? TO(i{3}, 0) : {0} - {0} / ({1} == 0 || {1} == -1 ? TO(i{3}, "
             "1) : {1}) * {1}";
    case KR_OP_NEG: return "TO(u{3}, 0) - TO(u{3}, {0})";
    case KR_OP_ABS: return "{0} < 0 ? TO(u{3}, 0) - TO(u{3}, {0}) : TO(u{3}, {0})";
    case KR_OP_MIN: return "{0} < {1} ? {0} : {1}";
    case KR_OP_MAX: return "{0} > {1} ? {0} : {1}";
    case KR_OP_AND: return "{0} & {1}";
    case KR_OP_OR: return "{0} | {1}";
    case KR_OP_XOR: return "{0} ^ {1}";
    case KR_OP_NOT: return "~{0}";
    case KR_OP_SHL: return "TO(u{3}, {0}) << (TO(u32, {1}) & ({3}u - 1u))";
    case KR_OP_SHR: return "TO(u{3}, {0}) >> (TO(u32, {1}) & ({3}u - 1u))";
    case KR_OP_MULHI: return "kr_mulhi(TO(u32, {0}), TO(u32, {1}))";
    default: throw sdk::Error(KR_ERROR, fmt::format("opcode {} takes no integers", opcode));
  }
}

const char* bool_format(kr_opcode opcode) {
  if (opcode == KR_OP_NOT) return "!{0}";
  if (opcode == KR_OP_XOR) return "{0} != {1}";
  return opcode == KR_OP_OR || opcode == KR_OP_ADD || opcode == KR_OP_MAX ? "{0} || {1}"
                                                                          : "{0} && {1}";
}

Text arithmetic(kr_opcode opcode, kr_dtype type, const Text& a, const Text& b, const Text& c = {}) {
  const char* format = type == KR_BOOL          ? bool_format(opcode)
                       : sdk::is_floating(type) ? floating_format(opcode)
                                                : integer_format(opcode);
  return fmt::format("TO({}, {})", value_type(type),
                     fmt::format(fmt::runtime(format), a, b, c, 8 * sdk::size_of(type)));
}

Text name_of(int value) { return fmt::format("v{}", value); }

Text expression(const Program& program, const kr_instruction& instruction) {
  Text a = name_of(instruction.a);
  const Text b = name_of(instruction.b);
  const Text c = name_of(instruction.c);
  const kr_dtype from = program.instructions[instruction.a].type;
  const int64_t width = 8 * sdk::size_of(from);
  switch (instruction.opcode) {
    case KR_OP_CARRY: return a;
    case KR_OP_CAST:
      if (instruction.type == KR_BOOL) return fmt::format("{} != TO({}, 0)", a, value_type(from));
      return fmt::format("TO({}, {}{})", value_type(instruction.type), a,
                         from == KR_BOOL ? " ? 1 : 0" : "");
    case KR_OP_BITCAST:
      return fmt::format(fmt::runtime(sdk::is_floating(from) ? "TO(i{0}, as_u{0}({1}))"
                                                             : "as_f{0}(TO(u{0}, {1}))"),
                         width, a);
    case KR_OP_SELECT: return fmt::format("{} ? {} : {}", a, b, c);
    case KR_OP_EQ: return a + " == " + b;
    case KR_OP_NE: return a + " != " + b;
    case KR_OP_LT: return a + " < " + b;
    case KR_OP_LE: return a + " <= " + b;
    default: return arithmetic(instruction.opcode, instruction.type, a, b, c);
  }
}

}  // namespace

int Program::add(kr_opcode opcode, kr_dtype type, int slot, int a, int b, int64_t immediate) {
  instructions.push_back({opcode, type, a, b, -1, slot, {.integer = immediate}});
  return static_cast<int>(instructions.size()) - 1;
}

Program copy_of(const kr_program& program) {
  Program copy{{program.instructions, program.instructions + program.count}, {}};
  for (kr_instruction& instruction : copy.instructions) {
    if (instruction.opcode != KR_OP_CHECK) continue;
    copy.messages.emplace_back(program.messages[instruction.slot]);
    instruction.slot = static_cast<int>(copy.messages.size()) - 1;
  }
  return copy;
}

Text combine(kr_combiner combiner, kr_dtype type, const Text& a, const Text& b) {
  constexpr kr_opcode kOpcodes[] = {KR_OP_ADD, KR_OP_MUL, KR_OP_MIN, KR_OP_MAX};
  return combiner == KR_COMBINE_REPLACE ? b
                                        : arithmetic(kOpcodes[combiner], sdk::widened(type), a, b);
}

Emitter::Emitter(Pass& pass, const Space& space, std::initializer_list<const Program*> programs)
    : pass_(pass), space_(space), buffers_(space.operands.size(), kUnused) {
  for (const Program* program : programs) {
    for (const kr_instruction& instruction : program->instructions) {
      if ((instruction.opcode != KR_OP_LOAD && instruction.opcode != KR_OP_STORE) ||
          uses(instruction.slot))
        continue;
      const Operand& operand = space.operands[instruction.slot];
      buffers_[instruction.slot] =
          operand.role == KR_ROLE_INDEX
              ? kIndex
              : pass.bind(operand, operand.extent(space.sizes), instruction.opcode == KR_OP_STORE);
    }
  }
}

void Emitter::locate(const Text& name, const Text& base, const Text& prefix, int begin, int end) {
  for (int i = 0; i < std::ssize(buffers_); ++i) {
    if (!uses(i)) continue;
    const auto strides = std::span(space_.operands[i].strides).subspan(begin, end - begin);
    pass_.line("Index {}{} = {}{};", name, i, base.empty() ? "" : fmt::format("{}{} + ", base, i),
               pass_.offset(prefix, strides));
  }
}

Text Emitter::source(const kr_instruction& instruction, const Text& lane) {
  const int slot = instruction.slot;
  if (instruction.opcode == KR_OP_ACCUMULATOR) return fmt::format("total{}", slot);
  if (instruction.opcode == KR_OP_LOAD) {
    if (!lane.empty())
      return fmt::format("pack{}{}", slot, space_.operands[slot].strides.back() != 0 ? lane : "");
    const Text at = fmt::format("at{}", slot);
    return buffers_[slot] == kIndex ? "TO(i64, " + at + ")" : pass_.load(buffers_[slot], at);
  }
  Text& parameter = parameters_[&instruction];
  if (parameter.empty()) {
    parameter = instruction.opcode == KR_OP_SCALAR
                    ? pass_.scalar(instruction.type, slot)
                    : pass_.constant(instruction.type, instruction.immediate);
  }
  return parameter;
}

void Emitter::emit_sink(const Program& program, const kr_instruction& instruction,
                        const Text& lane) {
  const int slot = instruction.slot;
  const Text a = name_of(instruction.a);
  if (instruction.opcode == KR_OP_CHECK) {
    const Text culprit = instruction.b >= 0 ? name_of(instruction.b) : "0L";
    pass_.line("if (!{}) {}", a,
               pass_.fail(static_cast<kr_code>(instruction.immediate.integer),
                          program.messages[slot], culprit, "0L"));
  } else if (instruction.opcode == KR_OP_ACCUMULATE) {
    const Text total = fmt::format("total{}", slot);
    pass_.line("{} = {};", total,
               combine(static_cast<kr_combiner>(instruction.immediate.integer), instruction.type,
                       total, a));
  } else if (lane.empty()) {
    pass_.line("{}", pass_.store(buffers_[slot], fmt::format("at{}", slot), a));
  } else {
    pass_.line("pack{}{} = {};", slot, lane, a);
  }
}

void Emitter::emit(const Program& program, const Text& lane) {
  pass_.line("{{");
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    const kr_instruction& instruction = program.instructions[i];
    const kr_opcode opcode = instruction.opcode;
    if (opcode == KR_OP_REPEAT) {
      pass_.line("for (int turn = 0; turn < {}; ++turn) {{", instruction.immediate.integer);
    } else if (opcode == KR_OP_NEXT) {
      pass_.line("{} = {};", name_of(instruction.a), name_of(instruction.b));
    } else if (opcode == KR_OP_END) {
      pass_.line("}}");
    } else if (opcode >= KR_OP_STORE && opcode <= KR_OP_CHECK) {
      emit_sink(program, instruction, lane);
    } else {
      pass_.line("{}{} {} = {};", sdk::is_floating(instruction.type) ? "EXACT " : "",
                 value_type(instruction.type), name_of(i),
                 opcode <= KR_OP_ACCUMULATOR ? source(instruction, lane)
                                             : expression(program, instruction));
    }
  }
  pass_.line("}}");
}

}  // namespace keyrail::gpu
