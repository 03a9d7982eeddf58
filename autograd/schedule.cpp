#include "schedule.hpp"

#include <algorithm>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/topological_sort.hpp>
#include <queue>

namespace keyrail::autograd {

Schedule::Schedule(Span<Edge> roots) {
  constexpr std::size_t kUsualSize = 16;
  nodes_.reserve(kUsualSize);
  first_edge_.reserve(kUsualSize);
  next_.reserve(2 * kUsualSize);
  for (const Edge& root : roots) discover(root.node.get(), true);
  for (std::size_t vertex = 0; vertex < nodes_.size(); ++vertex) {  // grows as it goes
    first_edge_.push_back(next_.size());
    for (const Edge& edge : nodes_[vertex]->edges) {
      // A node with one reference cannot be met again, nor be a target, so it needs no look-up.
      next_.push_back(edge.node ? discover(edge.node.get(), !edge.node->is_unique()) : kNone);
    }
  }
  first_edge_.push_back(next_.size());
}

void Schedule::sort(std::optional<Span<Edge>> targets) {
  std::vector<std::pair<int, int>> arcs;
  arcs.reserve(next_.size());
  for (std::size_t vertex = 0; vertex < nodes_.size(); ++vertex) {
    for (std::size_t edge = first_edge_[vertex]; edge < first_edge_[vertex + 1]; ++edge) {
      if (next_[edge] != kNone) arcs.emplace_back(vertex, next_[edge]);
    }
  }
  using Graph = boost::compressed_sparse_row_graph<boost::directedS>;
  const Graph graph(boost::edges_are_sorted, arcs.begin(), arcs.end(), nodes_.size(), arcs.size());
  order_.reserve(nodes_.size());
  boost::topological_sort(graph, std::back_inserter(order_));
  if (targets) keep_what_leads_to(*targets);
  std::ranges::reverse(order_);
}

void Schedule::overlap_devices() {
  const auto urgency = [&](int vertex) {
    const Node& own = node(vertex);
    if (own.outputs.empty() || own.outputs[0].device.has_host_memory()) return 1;
    const bool waits = std::ranges::any_of(own.edges, [&](const Edge& edge) {
      return edge.node && edge.node->outputs[edge.output].device != own.outputs[0].device;
    });
    return waits ? 0 : 2;
  };
  std::vector<int> rank(size());
  std::vector<int> waiting_for(size());
  const auto successors = [&](int vertex) {
    return Span<int>(next_.data() + first_edge_[vertex], node(vertex).edges.size());
  };
  for (int position = 0; const int vertex : order_) {
    rank[vertex] = position++;
    for (const int next : successors(vertex)) {
      if (next != kNone) ++waiting_for[next];
    }
  }
  std::priority_queue<std::tuple<int, int, int>> ready;
  const auto add = [&](int vertex) { ready.emplace(urgency(vertex), -rank[vertex], vertex); };
  for (const int vertex : order_) {
    if (waiting_for[vertex] == 0) add(vertex);
  }
  for (int& place : order_) {
    place = std::get<2>(ready.top());
    ready.pop();
    for (const int next : successors(place)) {
      if (next != kNone && --waiting_for[next] == 0) add(next);
    }
  }
}

int Schedule::discover(Node* node, bool remember) {
  const int fresh = static_cast<int>(nodes_.size());
  const int vertex = remember ? vertices_.try_emplace(node, fresh).first->second : fresh;
  if (vertex == fresh) nodes_.push_back(node);
  return vertex;
}

int Schedule::vertex_of(const Node& node) const {
  const auto found = vertices_.find(&node);
  return found != vertices_.end() ? found->second : kNone;
}

void Schedule::keep_what_leads_to(Span<Edge> targets) {
  std::vector<bool> needed(nodes_.size());
  for (const Edge& target : targets) {
    if (const int vertex = vertex_of(*target.node); vertex != kNone) needed[vertex] = true;
  }
  for (const int vertex : order_) {  // still sinks first
    for (std::size_t i = 0; i < nodes_[vertex]->edges.size(); ++i) {
      int& next = next_[first_edge_[vertex] + i];
      if (next != kNone && !needed[next]) next = kNone;
      if (next != kNone) needed[vertex] = true;
    }
  }
  std::erase_if(order_, [&](int vertex) { return !needed[vertex]; });
}

}  // namespace keyrail::autograd
