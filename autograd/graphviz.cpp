#include <keyrail/autograd/debugging.hpp>
#include <keyrail/core/check.hpp>

#include "schedule.hpp"

namespace keyrail::autograd {
namespace {

/// A custom function's name may be any text.
std::string escaped(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (c == '"' || c == '\\') text += '\\';
    text += c == '&' ? "&amp;" : std::string(1, c);
  }
  return text;
}

}  // namespace

std::string to_graphviz(TensorList tensors) {
  std::vector<Edge> roots;
  for (const Tensor& tensor : tensors) {
    if (Edge edge = edge_of(tensor.impl()); edge.node) roots.push_back(std::move(edge));
  }
  const Schedule schedule(roots);
  std::string text = "digraph backward {\n";
  for (int vertex = 0; vertex < static_cast<int>(schedule.size()); ++vertex) {
    const Node& node = schedule.node(vertex);
    std::string label = escaped(node.name());
    for (const Node::Output& output : node.outputs)
      label += fmt::format("\\n{}{}", output.dtype, output.sizes);
    text += fmt::format("  n{} [shape={}, label=\"{}\"];\n", vertex,
                        node.is_leaf() ? "oval" : "box", label);
    for (std::size_t i = 0; i < node.edges.size(); ++i) {
      if (node.edges[i].node)
        text += fmt::format("  n{} -> n{};\n", schedule.follow(vertex, i), vertex);
    }
  }
  return text + "}\n";
}

}  // namespace keyrail::autograd
