#include "plan.hpp"

#include <keyrail/core/error.hpp>
#include <keyrail/core/pending_work.hpp>

#include "planning/fusion.hpp"
#include "planning/rewrites.hpp"

namespace keyrail::capturing {
namespace {

/// How many launches apart two may be, and still be fused.
constexpr int kReach = 96;

/// A plan may need this much more memory than the least that its record can run in.
constexpr int64_t kSlackBytes = 64 << 10;

}  // namespace

Plan::Plan(std::shared_ptr<const Record> record) : record_(std::move(record)) {
  std::vector<Node> called = nodes_of(*record_);
  const int64_t budget = least_peak_bytes(*record_, called) + kSlackBytes;
  remove_repeats(*record_, called);
  remove_dead(*record_, called);
  std::vector<Node> arranged = called;
  transpose_factors_once(*record_, arranged);
  // Moving work, or keeping a copy, can lengthen lifetimes. Memory comes before speed.
  Layout layout;
  for (const int reach : {kReach, 1}) {
    std::vector<Node> nodes = fuse(*record_, reach > 1 ? arranged : called, reach);
    Layout tried = lay_out(*record_, nodes);
    if (reach == kReach || tried.total_bytes < layout.total_bytes) {
      nodes_ = std::move(nodes);
      layout = std::move(tried);
    }
    if (layout.total_bytes <= budget) break;
  }
  bind(layout);
  whole_ = PluginDevice::of(record_->device())
               .prepare(kr_plan{sizeof(kr_plan), steps_.data(), static_cast<int32_t>(steps_.size()),
                                static_cast<int32_t>(homes_.size())});
}

void Plan::bind(const Layout& layout) {
  arena_bytes_ = layout.arena_bytes;
  last_write_.assign(record_->buffers.size(), static_cast<int>(nodes_.size()));
  for (int index = 0; index < std::ssize(nodes_); ++index) {
    const Node& node = nodes_[index];
    kr_plan_step step{node.route->kernel.handle(), static_cast<int32_t>(homes_.size()),
                      static_cast<int32_t>(scalars_.size()), -1, 0};
    for (const Access& access : node.accesses) {
      Home home = access.buffer < 0 ? Home() : layout.buffers[access.buffer];
      home.offset += access.offset;
      homes_.push_back(home);
      if (access.writes && access.buffer < std::ssize(last_write_))
        last_write_[access.buffer] = index;
    }
    if (node.route->kernel.scratch_bytes() > 0) {
      step.scratch_buffer = static_cast<int32_t>(homes_.size());
      homes_.push_back(layout.scratch[index]);
    }
    scalars_.insert(scalars_.end(), node.scalars.begin(), node.scalars.end());
    steps_.push_back(step);
    kernels_.push_back(&node.route->kernel);
  }
  for (int i = 0; i < std::ssize(record_->buffers); ++i) {
    if (record_->buffers[i].is_new() && record_->buffers[i].is_held) results_.push_back(i);
  }
}

/// Gives the results their memory, and returns the arena.
Ref<Storage> Plan::try_allocate(const Inputs& inputs) const {
  try {
    Ref<Storage> arena = Storage::allocate(record_->device(), arena_bytes_);
    for (const int result : results_) PendingWork::back(*inputs.bindings[result].storage);
    return arena;
  } catch (const OutOfMemoryError&) {
    for (const int result : results_) PendingWork::unback(*inputs.bindings[result].storage);
    return {};
  }
}

bool Plan::try_run(const Inputs& inputs) const {
  int done = 0;
  try {
    // Freed while launches may still be queued: whatever reuses it is queued behind.
    const Ref<Storage> arena = try_allocate(inputs);
    if (!arena) return false;
    const kr_buffer arena_start = arena->buffer();
    const auto buffers = std::make_unique_for_overwrite<kr_buffer[]>(homes_.size());
    for (kr_buffer* next = buffers.get(); const Home& home : homes_) {
      *next = arena_start;
      if (home.buffer != Home::kArena) {
        const Binding& binding = inputs.bindings[home.buffer];
        *next = PendingWork::memory_of(*binding.storage);
        next->offset += binding.origin;
      }
      next++->offset += home.offset;
    }
    const auto scalars = std::make_unique_for_overwrite<kr_scalar[]>(scalars_.size());
    for (std::size_t i = 0; i < scalars_.size(); ++i) scalars[i] = inputs.scalars[scalars_[i]];
    launch(buffers.get(), scalars.get(), done);
    return true;
  } catch (...) {
    spoil_unfinished(*record_, inputs.bindings, last_write_, done);
    throw;
  }
}

void Plan::launch(const kr_buffer* buffers, const kr_scalar* scalars, int& done) const {
  if (whole_) return whole_.launch(buffers, scalars);
  try {
    for (const kr_plan_step& step : steps_) {
      kernels_[done]->launch(buffers + step.first_buffer, scalars + step.first_scalar,
                             step.scratch_buffer < 0 ? kr_buffer{} : buffers[step.scratch_buffer]);
      ++done;
    }
  } catch (Error& error) {
    error.blame(nodes_[done].route->op.name());
    throw;
  }
}

}  // namespace keyrail::capturing
