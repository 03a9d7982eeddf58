#include "planning/node.hpp"

#include <algorithm>

namespace keyrail::capturing {
namespace {

Access access_of(const Record& record, const Node& node, std::size_t index, Record::Use use) {
  const Route& route = *node.route;
  const Route::Layout& layout = route.layouts[index];
  Access access{static_cast<int>(use.buffer), use.offset, layout.dtype, layout.sizes,
                layout.strides};
  if (node.runs_program()) {
    access.dtype = route.primitive->operands[index].dtype;
    access.sizes = route.primitive->sizes;
    access.strides = route.primitive->operands[index].strides;
  }
  if (use.buffer < 0) return access;
  if (const Record::Buffer& buffer = record.buffers[use.buffer]; buffer.whole >= 0) {
    access.buffer = buffer.whole;
    access.offset += buffer.offset;
  }
  access.writes = writes(route, index);
  // A scatter leaves some of its output as it was.
  access.reads = !access.writes || (route.primitive && route.primitive->kind == KR_SCATTER);
  return access;
}

}  // namespace

bool Node::may_fail() const {
  const Primitive* primitive = route->primitive.get();
  if (primitive == nullptr || primitive->kind == KR_GATHER || primitive->kind == KR_SCATTER)
    return true;
  return std::ranges::contains(primitive->program.instructions, KR_OP_CHECK,
                               &kr_instruction::opcode);
}

std::vector<Node> nodes_of(const Record& record) {
  std::vector<Node> nodes;
  nodes.reserve(record.steps.size());
  const Record::Use* use = record.uses.data();
  int scalar = 0;
  for (const Ref<Route>& route : record.steps) {
    Node& node = nodes.emplace_back(Node{route, {}, {}, {&route->op}});
    for (std::size_t i = 0; i < route->buffers.size(); ++i)
      node.accesses.push_back(access_of(record, node, i, *use++));
    while (node.scalars.size() < route->scalars.size()) node.scalars.push_back(scalar++);
  }
  return nodes;
}

std::size_t count_buffers(const Record& record, Span<Node> nodes) {
  int count = static_cast<int>(record.buffers.size());
  for (const Node& node : nodes) {
    for (const Access& access : node.accesses) count = std::max(count, access.buffer + 1);
  }
  return count;
}

bool names_operand(const Program& program, int operand) {
  return std::ranges::any_of(program.instructions, [&](const kr_instruction& each) {
    return each.slot == operand && (each.opcode == KR_OP_LOAD || each.opcode == KR_OP_STORE);
  });
}

}  // namespace keyrail::capturing
