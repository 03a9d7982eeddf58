#pragma once

#include <keyrail/autograd/node.hpp>
#include <memory_resource>
#include <unordered_map>

namespace keyrail::autograd {

/// The nodes that some roots reach, numbered, and in an order in which they can run.
class Schedule {
 public:
  static constexpr int kNone = -1;

  explicit Schedule(Span<Edge> roots);

  /// Finds the order. With `targets`, only the nodes that lead to one of them are needed.
  void sort(std::optional<Span<Edge>> targets);

  /// Reorders so that work on devices with a queue starts early, and waiting for them comes late.
  void overlap_devices();

  std::size_t size() const { return nodes_.size(); }
  Node& node(int vertex) const { return *nodes_[vertex]; }
  int vertex_of(const Node& node) const;

  /// Each node comes before those that its edges lead to.
  const std::vector<int>& order() const { return order_; }

  /// Where an edge of a node leads; kNone if it is null or its node is not needed.
  int follow(int vertex, std::size_t edge) const { return next_[first_edge_[vertex] + edge]; }

 private:
  int discover(Node* node, bool remember);
  void keep_what_leads_to(Span<Edge> targets);

  std::vector<Node*> nodes_;
  std::vector<std::size_t> first_edge_;
  std::vector<int> next_;
  std::vector<int> order_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const Node*, int> vertices_{&arena_};
};

}  // namespace keyrail::autograd
