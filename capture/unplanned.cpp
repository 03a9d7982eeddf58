#include <keyrail/core/error.hpp>
#include <keyrail/core/pending_work.hpp>
#include <keyrail/dispatcher/schema.hpp>

#include "record.hpp"

namespace keyrail::capturing {
namespace {

class UnplannedRun {
 public:
  UnplannedRun(const Record& record, const Inputs& inputs)
      : record_(record), inputs_(inputs), slots_(record.buffers.size()) {
    for (std::size_t use = 0; use < record.uses.size(); ++use) {
      if (record.uses[use].buffer >= 0) slots_[record.uses[use].buffer].last_use = use;
    }
  }

  void launch(const Route& route) {
    kr_buffer buffers[2 * kMaxArguments];
    const Span<Record::Use> uses(record_.uses.data() + use_, route.buffers.size());
    for (std::size_t i = 0; i < uses.size(); ++i) {
      buffers[i] = uses[i].buffer < 0 ? kr_buffer{} : memory_of(uses[i].buffer);
      buffers[i].offset += uses[i].offset;
    }
    route.kernel.launch(buffers, inputs_.scalars.data() + scalar_);
    scalar_ += route.scalars.size();
    for (const Record::Use& use : uses) {
      if (use.buffer >= 0 && slots_[use.buffer].last_use == use_) slots_[use.buffer].temporary = {};
      ++use_;
    }
  }

  /// A held buffer that no kernel has touched still needs memory.
  void finish() {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      if (record_.buffers[i].is_held) memory_of(i);
    }
  }

 private:
  struct Slot {
    std::size_t last_use = 0;
    bool has_memory = false;
    Ref<Storage> temporary;
  };

  kr_buffer memory_of(std::size_t index) {
    const Record::Buffer& buffer = record_.buffers[index];
    const Binding& binding = inputs_.bindings[index];
    Slot& slot = slots_[index];
    if (buffer.is_temporary()) {
      if (!slot.temporary) slot.temporary = Storage::allocate(record_.device(), buffer.bytes);
      return slot.temporary->buffer();
    }
    if (buffer.is_new() && !slot.has_memory) PendingWork::back(*binding.storage);
    slot.has_memory = true;
    const kr_buffer start = PendingWork::memory_of(*binding.storage);
    return {start.handle, start.offset + binding.origin};
  }

  const Record& record_;
  const Inputs& inputs_;
  std::vector<Slot> slots_;
  std::size_t use_ = 0;
  std::size_t scalar_ = 0;
};

std::vector<int> last_writes(const Record& record) {
  std::vector<int> last(record.buffers.size(), static_cast<int>(record.steps.size()));
  const Record::Use* use = record.uses.data();
  for (int step = 0; step < std::ssize(record.steps); ++step) {
    for (std::size_t i = 0; i < record.steps[step]->buffers.size(); ++i, ++use) {
      if (writes(*record.steps[step], i)) last[use->buffer] = step;
    }
  }
  return last;
}

}  // namespace

void run_unplanned(const Record& record, const Inputs& inputs) {
  int done = 0;
  try {
    UnplannedRun run(record, inputs);
    for (const Ref<Route>& route : record.steps) {
      try {
        run.launch(*route);
      } catch (Error& error) {
        error.blame(route->op.name());
        throw;
      }
      ++done;
    }
    run.finish();
  } catch (...) {
    spoil_unfinished(record, inputs.bindings, last_writes(record), done);
    throw;
  }
}

}  // namespace keyrail::capturing
