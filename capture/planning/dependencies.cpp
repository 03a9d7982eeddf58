#include "planning/dependencies.hpp"

#include <algorithm>

namespace keyrail::capturing {
namespace {

/// Past this many accesses of one buffer, a write is taken to conflict with all of them, and so
/// stands for them afterwards. That keeps the search linear.
constexpr std::size_t kMostAccesses = 64;

/// How many earlier reads of the same data a read is linked to.
constexpr std::size_t kSiblings = 2;

class Search {
 public:
  Search(const Record& record, Span<Node> nodes)
      : record_(record),
        nodes_(nodes),
        result_(nodes.size()),
        logs_(count_buffers(record, nodes)) {}

  std::vector<Dependencies> run() {
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      const std::vector<Access>& accesses = nodes_[node].accesses;
      result_[node].fates.resize(accesses.size());
      for (int i = 0; i < std::ssize(accesses); ++i) {
        if (accesses[i].reads) note_read({node, i});
      }
      for (int i = 0; i < std::ssize(accesses); ++i) {
        if (accesses[i].writes) note_write({node, i});
      }
      if (nodes_[node].may_fail()) note_possible_failure(node);
      std::vector<int>& before = result_[node].before;
      std::ranges::sort(before);
      before.erase(std::unique(before.begin(), before.end()), before.end());
      std::erase(before, node);
    }
    for (int buffer = 0; buffer < std::ssize(logs_); ++buffer) {
      if (!is_held(record_, buffer)) continue;
      for (const Site write : logs_[buffer].writes) fate(write).outlasts_plan = true;
    }
    return std::move(result_);
  }

 private:
  /// The accesses of one buffer that no later write has covered.
  struct Log {
    std::vector<Site> writes;
    std::vector<Site> reads;
    int summary = -1;  ///< a node that comes after all that were dropped from these lists
  };

  const Access& at(Site site) const { return nodes_[site.node].accesses[site.access]; }
  Dependencies::Fate& fate(Site site) { return result_[site.node].fates[site.access]; }

  void note_read(Site read) {
    Log& log = logs_[at(read).buffer];
    Dependencies& own = result_[read.node];
    if (log.summary >= 0) own.before.push_back(log.summary);
    for (const Site write : log.writes) {
      if (!may_overlap(at(write), at(read))) continue;
      own.before.push_back(write.node);
      own.links.push_back({read.access, write});
      fate(write).readers.push_back(read.node);
    }
    for (const Site other : Span<Site>(log.reads).last(std::min(kSiblings, log.reads.size()))) {
      if (at(other).offset == at(read).offset) own.links.push_back({read.access, other});
    }
    log.reads.push_back(read);
  }

  void note_write(Site write) {
    const int buffer = at(write).buffer;
    Log& log = logs_[buffer];
    std::vector<int>& before = result_[write.node].before;
    if (log.summary >= 0) before.push_back(log.summary);
    const bool is_crowded = log.writes.size() + log.reads.size() > kMostAccesses;
    if (is_crowded) {
      log.summary = write.node;
      for (const Site earlier : log.writes) fate(earlier).outlasts_plan = true;
    }
    for (std::vector<Site>* list : {&log.writes, &log.reads}) {
      std::erase_if(*list, [&](Site earlier) {
        if (!is_crowded && !may_overlap(at(earlier), at(write))) return false;
        before.push_back(earlier.node);
        return is_crowded || covers(at(write), at(earlier));
      });
    }
    log.writes.push_back(write);
    // After a failure, the caller's tensors must be as they would be without a plan.
    if (is_new(record_, buffer) || !is_held(record_, buffer)) return;
    fate(write).outlasts_plan = true;
    if (last_to_fail_ >= 0) before.push_back(last_to_fail_);
    visible_writes_.push_back(write.node);
  }

  void note_possible_failure(int node) {
    std::vector<int>& before = result_[node].before;
    before.append_range(visible_writes_);
    visible_writes_.clear();
    if (last_to_fail_ >= 0) before.push_back(last_to_fail_);
    last_to_fail_ = node;
  }

  const Record& record_;
  Span<Node> nodes_;
  std::vector<Dependencies> result_;
  std::vector<Log> logs_;
  int last_to_fail_ = -1;
  std::vector<int> visible_writes_;  ///< since then
};

}  // namespace

std::vector<Dependencies> find_dependencies(const Record& record, Span<Node> nodes) {
  return Search(record, nodes).run();
}

}  // namespace keyrail::capturing
