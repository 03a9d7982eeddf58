#pragma once

#include <memory>

#include "planning/arena.hpp"

namespace keyrail::capturing {

/// A record, made ready to run: fused, ordered, and laid out in memory.
class Plan {
 public:
  /// It gives up speed to stay within `budget_bytes`.
  Plan(std::shared_ptr<const Record> record, int64_t budget_bytes);

  const std::shared_ptr<const Record>& record() const { return record_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  int64_t arena_bytes() const { return arena_bytes_; }

  /// False, with nothing done, if the device cannot spare the memory that it starts with.
  bool try_run(const Inputs& inputs) const;

 private:
  class Run;

  /// Steps between which no block is taken or given back.
  struct Stretch {
    std::vector<Block> taken_before;
    int end_step = 0;
    std::size_t end_home = 0;
    std::vector<int> given_back_after;  ///< bases
  };

  void bind(const Layout& layout);
  void add_stretches(Span<Block> blocks);

  std::shared_ptr<const Record> record_;
  std::vector<Node> nodes_;
  int64_t arena_bytes_ = 0;

  // What a run reads, flat.
  std::size_t block_count_ = 0;  ///< apart from results
  std::vector<int> inputs_;      ///< the buffers that have memory already
  std::vector<Home> homes_;      ///< of every launch's buffers in turn
  std::vector<int> scalars_;     ///< the same, as positions among the record's
  std::vector<kr_plan_step> steps_;
  std::vector<const Kernel*> kernels_;
  std::vector<Stretch> stretches_;
  std::vector<int> last_write_;
  Kernel whole_;  ///< the backend's one kernel for all steps, if it has such; released before them
};

}  // namespace keyrail::capturing
