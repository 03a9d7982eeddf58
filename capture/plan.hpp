#pragma once

#include <memory>

#include "planning/arena.hpp"

namespace keyrail::capturing {

/// A record, made ready to run: fused, ordered, and laid out in memory.
class Plan {
 public:
  explicit Plan(std::shared_ptr<const Record> record);

  const std::shared_ptr<const Record>& record() const { return record_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  int64_t arena_bytes() const { return arena_bytes_; }

  /// False, with nothing done, if the device cannot spare all its memory at once.
  bool try_run(const Inputs& inputs) const;

 private:
  void bind(const Layout& layout);
  Ref<Storage> try_allocate(const Inputs& inputs) const;
  void launch(const kr_buffer* buffers, const kr_scalar* scalars, int& done) const;

  std::shared_ptr<const Record> record_;
  std::vector<Node> nodes_;
  int64_t arena_bytes_ = 0;

  // What a run reads, flat.
  std::vector<int> results_;  ///< the buffers that it must allocate
  std::vector<Home> homes_;   ///< of every launch's buffers in turn
  std::vector<int> scalars_;  ///< the same, as positions among the record's
  std::vector<kr_plan_step> steps_;
  std::vector<const Kernel*> kernels_;
  std::vector<int> last_write_;
  Kernel whole_;  ///< the backend's one kernel for all steps, if it has such; released before them
};

}  // namespace keyrail::capturing
