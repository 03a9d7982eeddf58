// Running a plan.
#include <keyrail/core/error.hpp>
#include <keyrail/core/pending_work.hpp>

#include "plan.hpp"

namespace keyrail::capturing {

/// Memory is freed while launches may still be queued: whatever reuses it is queued behind.
class Plan::Run {
 public:
  Run(const Plan& plan, const Inputs& inputs)
      : plan_(plan),
        bindings_(inputs.bindings),
        blocks_(plan.block_count_),
        bases_(std::make_unique_for_overwrite<kr_buffer[]>(bindings_.size() + blocks_.size() +
                                                           plan.homes_.size())),
        buffers_(bases_.get() + bindings_.size() + blocks_.size()) {
    for (const int input : plan.inputs_) {
      bases_[input] = PendingWork::memory_of(*bindings_[input].storage);
      bases_[input].offset += bindings_[input].origin;
    }
    scalars_.reserve(plan.scalars_.size());
    for (const int position : plan.scalars_) scalars_.push_back(inputs.scalars[position]);
  }

  bool try_take(const Stretch& stretch) {
    try {
      take(stretch);
      return true;
    } catch (const OutOfMemoryError&) {
      for (const Block& block : stretch.taken_before) {
        if (block.last == Block::kForEver) PendingWork::unback(*bindings_[block.base].storage);
      }
      return false;
    }
  }

  void take(const Stretch& stretch) {
    for (const Block& block : stretch.taken_before) {
      if (block.last == Block::kForEver) {
        Storage& result = *bindings_[block.base].storage;
        PendingWork::back(result);
        bases_[block.base] = PendingWork::memory_of(result);
      } else {
        Ref<Storage>& memory = blocks_[block.base - bindings_.size()];
        memory = Storage::allocate(plan_.record_->device(), block.bytes);
        bases_[block.base] = memory->buffer();
      }
    }
  }

  /// Counts the steps that it has launched in `done`.
  void launch(const Stretch& stretch, int& done) {
    for (; next_home_ < stretch.end_home; ++next_home_) {
      const Home& home = plan_.homes_[next_home_];
      buffers_[next_home_] = {bases_[home.base].handle, bases_[home.base].offset + home.offset};
    }
    if (plan_.whole_) return plan_.whole_.launch(buffers_, scalars_.data());
    try {
      for (; done < stretch.end_step; ++done) {
        const kr_plan_step& step = plan_.steps_[done];
        plan_.kernels_[done]->launch(
            buffers_ + step.first_buffer, scalars_.data() + step.first_scalar,
            step.scratch_buffer < 0 ? kr_buffer{} : buffers_[step.scratch_buffer]);
      }
    } catch (Error& error) {
      error.blame(plan_.nodes_[done].route->op.name());
      throw;
    }
    for (const int base : stretch.given_back_after) blocks_[base - bindings_.size()] = {};
  }

 private:
  const Plan& plan_;
  Span<Binding> bindings_;
  SmallVector<Ref<Storage>, 1> blocks_;
  std::unique_ptr<kr_buffer[]> bases_;
  kr_buffer* buffers_;  ///< behind the bases
  SmallVector<kr_scalar, 64> scalars_;
  std::size_t next_home_ = 0;
};

bool Plan::try_run(const Inputs& inputs) const {
  int done = 0;
  try {
    Run run(*this, inputs);
    if (!run.try_take(stretches_[0])) return false;
    for (const Stretch& stretch : stretches_) {
      if (&stretch != stretches_.data()) run.take(stretch);
      run.launch(stretch, done);
    }
    return true;
  } catch (...) {
    spoil_unfinished(*record_, inputs.bindings, last_write_, done);
    throw;
  }
}

}  // namespace keyrail::capturing
