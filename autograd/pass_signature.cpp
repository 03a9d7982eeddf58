#include "pass_signature.hpp"

namespace keyrail::autograd {

bool sign_pass(const Schedule& schedule, Span<Edge> roots, TensorList seeds, Span<Edge> targets,
               Signature& signature) {
  for (const Span<Edge> edges : {roots, targets}) {
    signature.add(std::ssize(edges));
    for (const Edge& edge : edges)
      signature.add(int64_t{schedule.vertex_of(*edge.node)} << 32 | edge.output);
  }
  for (const Tensor& seed : seeds) signature.add_input(seed.impl());
  for (int vertex = 0; vertex < static_cast<int>(schedule.size()); ++vertex) {
    const Node& node = schedule.node(vertex);
    if (node.extras() != nullptr || !node.sign(signature)) return false;
    signature.add(std::ssize(node.edges) << 32 | std::ssize(node.outputs));
    for (std::size_t i = 0; i < node.edges.size(); ++i)
      signature.add(int64_t{schedule.follow(vertex, i)} << 32 | node.edges[i].output);
    for (const Node::Output& output : node.outputs) {
      if (output.axes) return false;
      signature.add(output.sizes, static_cast<int64_t>(output.dtype));
      signature.add(&output.device.impl());
    }
  }
  return true;
}

std::optional<std::vector<Edge>> patient_leaves(const Schedule& schedule) {
  std::vector<Edge> leaves;
  for (int vertex = 0; vertex < static_cast<int>(schedule.size()); ++vertex) {
    Node& node = schedule.node(vertex);
    if (!node.is_leaf()) continue;
    if (!node.can_wait()) return std::nullopt;
    leaves.push_back({Ref<Node>::share(&node)});
  }
  return leaves;
}

}  // namespace keyrail::autograd
