#include "planning/assembly.hpp"

#include <algorithm>
#include <array>
#include <keyrail/dispatcher/simplify.hpp>

namespace keyrail::capturing {
namespace {

/// A smaller map is faster writing straight to outputs of its own than saving their memory.
constexpr int64_t kLeastReusedElements = 8192;

using Words = std::array<int64_t, 7>;

Words words_of(const kr_instruction& each) {
  return {each.opcode, each.type, each.a, each.b, each.c, each.slot, each.immediate.integer};
}

/// Writes the members' programs one after the other, passing values on instead of through memory.
class Splice {
 public:
  Splice(const Loop& loop, Span<Node> nodes, Span<Dependencies> dependencies)
      : loop_(loop), dependencies_(dependencies) {
    primitive_.kind = loop.kind;
    primitive_.sizes = loop.sizes;
    if (loop.kind == KR_MATMUL) {
      const int product = *std::ranges::find(loop.members, KR_MATMUL, [&](int member) {
        return nodes[member].route->primitive->kind;
      });
      for (const int factor : {0, 1}) add_operand(loop.operand({product, factor}).access, false);
    }
    for (const int member : loop.members) add_member(member, nodes[member]);
    finish(body_, primitive_.program);
    finish(epilogue_, primitive_.epilogue);
    drop_unused(primitive_, loop.kind == KR_MATMUL ? 2 : 0);
  }

  /// Its operands' positions count in `accesses`, and its scalars' among the record's.
  Primitive& primitive() { return primitive_; }
  const std::vector<Access>& accesses() const { return accesses_; }

 private:
  /// Elements that members load or store, and the value that they have so far.
  struct Location {
    const Access* access;
    int value;
    std::optional<Site> last_store;
  };

  struct Section {
    Program program;
    std::map<Words, int> known;
    std::vector<Location> locations;
  };

  void add_member(int member, const Node& node) {
    const Primitive& own = *node.route->primitive;
    if (own.kind == KR_MAP) {
      return append(loop_.operand({member, 0}).in_epilogue ? epilogue_ : body_, own.program, member,
                    node);
    }
    append(body_, own.program, member, node);
    append(epilogue_, own.epilogue, member, node);
    first_accumulator_ = accumulator_count_;
  }

  void append(Section& section, const Program& program, int member, const Node& node) {
    std::vector<int> values;
    bool in_repeat = false;
    for (kr_instruction each : program.instructions) {
      for (int32_t* argument : {&each.a, &each.b, &each.c}) {
        if (*argument >= 0) *argument = values[*argument];
      }
      in_repeat = (in_repeat || each.opcode == KR_OP_REPEAT) && each.opcode != KR_OP_END;
      if (each.opcode == KR_OP_LOAD || each.opcode == KR_OP_STORE) {
        values.push_back(transfer(section, each, {member, each.slot}));
        continue;
      }
      if (each.opcode == KR_OP_SCALAR) {
        primitive_.scalars.push_back(node.route->scalars[each.slot]);
        primitive_.scalars.back().position = node.scalars[each.slot];
        each.slot = static_cast<int>(primitive_.scalars.size()) - 1;
      } else if (each.opcode == KR_OP_ACCUMULATE || each.opcode == KR_OP_ACCUMULATOR) {
        each.slot += first_accumulator_;
        accumulator_count_ = std::max(accumulator_count_, each.slot + 1);
      }
      values.push_back(in_repeat || each.opcode >= KR_OP_CARRY ? emit(section, each)
                                                               : emit_once(section, each));
    }
  }

  static int emit(Section& section, const kr_instruction& instruction) {
    section.program.instructions.push_back(instruction);
    return static_cast<int>(section.program.instructions.size()) - 1;
  }

  static int emit_once(Section& section, const kr_instruction& instruction) {
    const auto [found, is_new] = section.known.try_emplace(words_of(instruction));
    if (is_new) found->second = emit(section, instruction);
    return found->second;
  }

  int transfer(Section& section, kr_instruction instruction, Site site) {
    const Access& access = loop_.operand(site).access;
    auto location = std::ranges::find_if(
        section.locations, [&](const Location& each) { return coincide(*each.access, access); });
    if (location == section.locations.end()) {
      location = section.locations.insert(location, {&access, -1, std::nullopt});
      if (instruction.opcode == KR_OP_LOAD) {
        instruction.slot = add_operand(access, false);
        location->value = emit(section, instruction);
      }
    }
    if (instruction.opcode == KR_OP_STORE) *location = {&access, instruction.a, site};
    return location->value;
  }

  int add_operand(Access access, bool writes) {
    const kr_role role = writes              ? KR_ROLE_OUTPUT
                         : access.buffer < 0 ? KR_ROLE_INDEX
                                             : KR_ROLE_INPUT;
    access.reads = role == KR_ROLE_INPUT;
    access.writes = writes;
    const int slot = static_cast<int>(accesses_.size());
    primitive_.operands.push_back({role, access.dtype, access.strides, slot});
    accesses_.push_back(std::move(access));
    return slot;
  }

  bool is_needed_outside(Site store) const {
    const Dependencies::Fate& fate = dependencies_[store.node].fates[store.access];
    return fate.outlasts_plan || std::ranges::any_of(fate.readers, [&](int reader) {
             return !std::ranges::binary_search(loop_.members, reader);
           });
  }

  void finish(Section& section, Program& program) {
    for (const Location& location : section.locations) {
      if (!location.last_store || !is_needed_outside(*location.last_store)) continue;
      const auto type = static_cast<kr_dtype>(widened(location.access->dtype));
      emit(section,
           {KR_OP_STORE, type, location.value, -1, -1, add_operand(*location.access, true), {}});
    }
    program = prune(section.program, {KR_OP_STORE, KR_OP_ACCUMULATE});
  }

  const Loop& loop_;
  Span<Dependencies> dependencies_;
  Primitive primitive_;
  std::vector<Access> accesses_;
  Section body_;
  Section epilogue_;
  int first_accumulator_ = 0;
  int accumulator_count_ = 0;
};

/// The reduced dimensions are the host's, and so already last.
void finish_space(Primitive& primitive, const Loop& loop) {
  if (loop.kind == KR_REDUCE) primitive.reduced_rank = std::popcount(loop.reduced);
  simplify(primitive);
}

std::uint64_t find_separate_outputs(const Node& node, const Primitive& primitive) {
  if (primitive.kind == KR_MAP && element_count(primitive.sizes) >= kLeastReusedElements) return 0;
  std::uint64_t separate = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(node.accesses.size(), 64); ++i) {
    const auto is_its_input = [&](const Access& other) {
      return other.reads && coincide(other, node.accesses[i]);
    };
    if (node.accesses[i].writes && std::ranges::none_of(node.accesses, is_its_input))
      separate |= 1ULL << i;
  }
  return separate;
}

std::vector<int64_t> key_of(const Primitive& primitive) {
  std::vector<int64_t> key{primitive.kind, primitive.reduced_rank,
                           static_cast<int64_t>(primitive.separate_outputs)};
  const auto add = [&](IntList words) {
    key.push_back(std::ssize(words));
    key.append_range(words);
  };
  add(primitive.sizes);
  for (const Operand& operand : primitive.operands) {
    add({operand.role, static_cast<int64_t>(operand.dtype)});
    add(operand.strides);
  }
  for (const Program* program : {&primitive.program, &primitive.epilogue}) {
    add({});
    for (const kr_instruction& instruction : program->instructions) add(words_of(instruction));
  }
  return key;
}

}  // namespace

std::optional<Node> Assembler::assemble(const Loop& loop) {
  Splice splice(loop, nodes_, dependencies_);
  Primitive& primitive = splice.primitive();
  finish_space(primitive, loop);
  Node node;
  for (const Operand& operand : primitive.operands) {
    Access& access = node.accesses.emplace_back(splice.accesses()[operand.position]);
    access.sizes = primitive.sizes;
    access.strides = operand.strides;
  }
  for (const ScalarUse& use : primitive.scalars) node.scalars.push_back(use.position);
  for (const int member : loop.members) node.operators.push_back(&nodes_[member].route->op);
  primitive.separate_outputs = find_separate_outputs(node, primitive);

  Ref<Route>& route = routes_[key_of(primitive)];
  if (!route) {
    const Route& first = *nodes_[loop.members[0]].route;
    route = make_ref<Route>(first.op, first.device);
    adopt_primitive(*route, std::move(primitive));
  }
  if (!route->kernel) return std::nullopt;
  node.route = route;
  return node;
}

}  // namespace keyrail::capturing
