#include "planning/fusion.hpp"

#include <algorithm>
#include <numeric>

#include "planning/assembly.hpp"

namespace keyrail::capturing {
namespace {

/// Takes the nodes in turn, and keeps the groups so far in an order in which they can run.
class Grouping {
 public:
  Grouping(const Record& record, Span<Node> nodes, int reach)
      : nodes_(nodes),
        reach_(reach),
        dependencies_(find_dependencies(record, nodes)),
        groups_(nodes.size()),
        group_of_(nodes.size()) {
    std::ranges::iota(group_of_, 0);
    for (int node = 0; node < std::ssize(nodes); ++node) add(node);
  }

  std::vector<Node> launches() const {
    Assembler assembler(nodes_, dependencies_);
    std::vector<Node> launches;
    for (const int index : order_) {
      const std::optional<Loop>& loop = groups_[index].loop;
      if (!loop || loop->members.size() == 1) {
        launches.push_back(nodes_[index]);
      } else if (std::optional<Node> fused = assembler.assemble(*loop)) {
        launches.push_back(std::move(*fused));
      } else {
        for (const int member : loop->members) launches.push_back(nodes_[member]);
      }
    }
    return launches;
  }

 private:
  /// It has the number of one of its nodes.
  struct Group {
    std::optional<Loop> loop;
    std::vector<int> before;  ///< nodes
    int position = 0;
  };

  int position_of(int node) const { return groups_[group_of_[node]].position; }

  void add(int node) {
    groups_[node] = {Loop::of(nodes_[node], node), dependencies_[node].before,
                     static_cast<int>(order_.size())};
    order_.push_back(node);
    if (!groups_[node].loop) return;
    // What is passed on in a register saves more than what is only loaded once.
    std::vector<Dependencies::Link> links = dependencies_[node].links;
    std::ranges::stable_sort(links, std::greater(), [&](const Dependencies::Link& link) {
      const Site site = link.earlier;
      return std::pair(nodes_[site.node].accesses[site.access].writes, position_of(site.node));
    });
    for (const Dependencies::Link& link : links) try_join(link.earlier, {node, link.access});
  }

  void try_join(Site a, Site b) {
    if (position_of(a.node) > position_of(b.node)) std::swap(a, b);
    Group& first = groups_[group_of_[a.node]];
    Group& second = groups_[group_of_[b.node]];
    const int distance = second.position - first.position;
    if (distance == 0 || distance > reach_ || !first.loop || !second.loop) return;
    const std::optional<std::vector<bool>> needed = needed_between(first, second);
    std::optional<Loop> loop = needed ? join(*first.loop, a, *second.loop, b) : std::nullopt;
    if (!needed || !loop) return;

    // A map waits for its consumer if nothing else needs it. Otherwise the later group moves up,
    // and so lets go of its inputs sooner.
    const bool sinks = first.loop->kind == KR_MAP && !is_needed_between(first, second);
    const int index = group_of_[a.node];
    std::vector<int> stretch;
    for (const bool early : {true, false}) {
      for (int i = 1; i < distance; ++i) {
        if (early == (sinks || (*needed)[i])) stretch.push_back(order_[first.position + i]);
      }
      if (early) stretch.push_back(index);
    }
    for (const int member : second.loop->members) group_of_[member] = index;
    first.before.append_range(second.before);
    first.loop = std::move(loop);
    order_.erase(order_.begin() + second.position);
    std::ranges::copy(stretch, order_.begin() + first.position);
    second = {};
    for (int i = first.position; i < std::ssize(order_); ++i) groups_[order_[i]].position = i;
  }

  /// Which of the groups from `first` on `second` depends on. None if one of those depends on
  /// `first`, and so would have to run in the middle of the joined loop.
  std::optional<std::vector<bool>> needed_between(const Group& first, const Group& second) const {
    const int distance = second.position - first.position;
    std::vector<bool> needed(distance + 1);
    needed[distance] = true;
    for (int i = distance; i > 0; --i) {
      if (!needed[i]) continue;
      for (const int node : groups_[order_[first.position + i]].before) {
        const int earlier = position_of(node) - first.position;
        if (earlier == 0 && i != distance) return std::nullopt;
        if (earlier > 0) needed[earlier] = true;
      }
    }
    return needed;
  }

  bool is_needed_between(const Group& first, const Group& second) const {
    for (int i = first.position + 1; i < second.position; ++i) {
      for (const int node : groups_[order_[i]].before) {
        if (position_of(node) == first.position) return true;
      }
    }
    return false;
  }

  Span<Node> nodes_;
  int reach_;
  std::vector<Dependencies> dependencies_;
  std::vector<Group> groups_;
  std::vector<int> group_of_;  ///< per node
  std::vector<int> order_;
};

}  // namespace

std::vector<Node> fuse(const Record& record, Span<Node> nodes, int reach) {
  return Grouping(record, nodes, reach).launches();
}

}  // namespace keyrail::capturing
