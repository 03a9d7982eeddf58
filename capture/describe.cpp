#include "describe.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/observer.hpp>

namespace keyrail::capturing {
namespace {

std::vector<int> buffers_of(const Node& node, bool Access::* direction) {
  std::vector<int> buffers;
  for (const Access& access : node.accesses) {
    if (access.*direction && !std::ranges::contains(buffers, access.buffer))
      buffers.push_back(access.buffer);
  }
  return buffers;
}

std::string name_of(const Record& record, int index) {
  const char* kind = !is_new(record, index) ? "in" : is_held(record, index) ? "out" : "t";
  return fmt::format("{}{}", kind, index);
}

std::string names_of(const Record& record, const std::vector<int>& buffers) {
  std::vector<std::string> names;
  names.reserve(buffers.size());
  for (const int buffer : buffers) names.push_back(name_of(record, buffer));
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string kind_of(const Node& node) {
  const Primitive* primitive = node.route->primitive.get();
  if (primitive == nullptr) return "native";
  return fmt::format("{} {}", primitive_name(primitive->kind), primitive->sizes);
}

/// An operator's name is letters, digits, '_' and '.', and so needs no quoting.
std::string operators_of(const Node& node, std::string_view separator) {
  std::vector<std::string_view> names;
  names.reserve(node.operators.size());
  for (const Operator* op : node.operators) names.push_back(op->name());
  return fmt::format("{}", fmt::join(names, separator));
}

}  // namespace

std::string to_text(const Record& record, Span<Node> nodes) {
  std::string text;
  for (const Node& node : nodes) {
    text += fmt::format("{} = {} {}({})\n", names_of(record, buffers_of(node, &Access::writes)),
                        kind_of(node), operators_of(node, "+"),
                        names_of(record, buffers_of(node, &Access::reads)));
  }
  return text;
}

std::string to_graphviz(const Record& record, Span<Node> nodes) {
  std::string text = "digraph plan {\n  node [shape=box];\n";
  std::vector<std::vector<std::size_t>> writers(count_buffers(record, nodes));
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    text += fmt::format("  k{} [label=\"{}\\n{}\"];\n", i, kind_of(nodes[i]),
                        operators_of(nodes[i], "\\n"));
    const std::vector<int> read = buffers_of(nodes[i], &Access::reads);
    for (const int buffer : read) {
      const std::string name = name_of(record, buffer);
      if (writers[buffer].empty())
        text += fmt::format("  {0} [shape=plain];\n  {0} -> k{1};\n", name, i);
      for (const std::size_t writer : writers[buffer])
        text += fmt::format("  k{} -> k{} [label={}];\n", writer, i, name);
    }
    for (const int buffer : buffers_of(nodes[i], &Access::writes)) {
      if (std::ranges::contains(read, buffer)) writers[buffer].clear();
      writers[buffer].push_back(i);
    }
  }
  return text + "}\n";
}

}  // namespace keyrail::capturing
