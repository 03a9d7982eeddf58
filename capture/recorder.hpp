#pragma once

#include <keyrail/core/pending_work.hpp>
#include <keyrail/dispatcher/backend.hpp>

#include "function.hpp"

namespace keyrail::capturing {

/// Records one thread's launches, and runs them when something needs their results.
class Recorder final : public PendingWork, public Deferrer {
 public:
  /// Becomes this thread's pending work, until `stop`.
  static Recorder& start(std::shared_ptr<Function> function);
  void stop() noexcept;

  bool defer(Route& route, const Call& call) override;
  void finish_for(const Storage& storage) override;

  /// A null `cause` is the function's end.
  void finish(const char* cause) override;

  autograd::PassOutcome run_pass(const autograd::Signature& signature,
                                 const std::function<autograd::PassOutcome()>& compute);

 private:
  /// Bounds the memory of a record and the time to plan it.
  static constexpr std::size_t kMostSteps = 8192;

  struct Mark;

  /// Taken for every operator, and hardly ever wanted by another thread.
  class Lock {
   public:
    void lock() {
      if (is_taken_.exchange(true, std::memory_order_acquire)) [[unlikely]]
        wait();
    }
    void unlock() { is_taken_.store(false, std::memory_order_release); }

   private:
    void wait();

    std::atomic<bool> is_taken_ = false;
  };

  /// What is known of a buffer only while recording.
  struct Entry {
    int whole = -1;      ///< for a part of a storage: the buffer of its first use
    int last_part = -1;  ///< for that one: its latest part
    bool is_written = false;
  };

  /// Grows the lists ahead, so that running out of memory cannot leave half a step in them.
  void make_room(std::size_t steps, std::size_t uses, std::size_t scalars, std::size_t outputs) {
    const std::size_t buffers = 2 * uses + outputs;  // a use may add a whole and a part
    const auto reserve = [](auto& list, std::size_t more) {
      if (list.size() + more > list.capacity()) [[unlikely]]
        list.reserve(2 * (list.size() + more));
    };
    reserve(record_.steps, steps);
    reserve(record_.uses, uses);
    reserve(scalars_, scalars);
    reserve(record_.buffers, buffers);
    reserve(entries_, buffers);
    reserve(bindings_, buffers);
  }

  Storage* try_record(Route& route, const Call& call, const kr_scalar* scalars);
  bool try_use(Storage& storage, int64_t offset, bool is_written);
  int find(Storage& storage) const;
  int enlist(Storage& storage, int64_t origin);
  int add_buffer(Storage* storage, int64_t origin, int64_t new_bytes);
  int part_of(int whole, int64_t origin);

  bool cut_out(const Mark& mark, const autograd::PassOutcome& outcome, Fragment& fragment) const;
  bool try_append(const Fragment& fragment, const autograd::Signature& signature,
                  autograd::PassOutcome& outcome);

  void run(const char* split, const Operator* culprit = nullptr);
  void complete_record();
  void clear() noexcept;

  Lock lock_;
  std::shared_ptr<Function> function_;
  Record record_;
  std::vector<Binding> bindings_;  ///< per buffer
  std::vector<Entry> entries_;     ///< per buffer
  std::vector<kr_scalar> scalars_;
  std::vector<Part> parts_;
  std::exception_ptr failure_;  ///< of a run that another thread set off
};

}  // namespace keyrail::capturing
