#pragma once

#include <exception>
#include <keyrail/core/storage.hpp>

namespace keyrail {

/// Operators that were called but have not run yet. Whoever needs a storage that they touch, on any
/// thread, makes them run. Another thread may ask at any time, so none of these is ever destroyed.
class PendingWork {
 public:
  /// What takes this thread's operators now, or null.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local PendingWork* current;

  PendingWork() = default;
  PendingWork(const PendingWork&) = delete;
  PendingWork& operator=(const PendingWork&) = delete;

  /// Lets other threads find it, once it is whole.
  void publish();

  /// Runs the work, if it holds `storage`.
  virtual void finish_for(const Storage& storage) = 0;

  /// Runs the work. `cause` says why, and is a literal.
  virtual void finish(const char* cause) = 0;

  /// Counts the times that it has run, or that its thread has read a value.
  std::atomic<std::uint64_t> interruptions = 0;

  // The rest is for the work's own use, on storages that it holds or is about to.

  /// A reserved storage that this work holds and writes.
  Ref<Storage> make_output(Device device, std::int64_t bytes) {
    auto* storage = new Storage(device, {}, bytes, Storage::Origin::kReserved);
    storage->holds_.store(Storage::kTensorsHold + Storage::kWorkHold, std::memory_order_relaxed);
    storage->writer_.store(this, std::memory_order_relaxed);
    return Ref<Storage>::adopt(storage);
  }

  /// Becomes the writer of a reserved storage that nothing has used, if it is one.
  bool claim_unused(Storage& storage);

  /// Undoes that.
  static void disclaim_unused(Storage& storage);

  /// Becomes the writer of a storage that it holds, unless other work holds it too.
  bool claim(Storage& storage);

  static bool has_writer(const Storage& storage) {
    return storage.writer_.load(std::memory_order_acquire) != nullptr || storage.batch_ != nullptr;
  }

  /// Keeps the storage from being freed, or changed unnoticed.
  static void hold(Storage& storage) {
    storage.holds_.fetch_add(Storage::kWorkHold, std::memory_order_acq_rel);
  }

  /// Ends the hold, and any claim.
  void release(Storage& storage) noexcept {
    if (storage.writer_.load(std::memory_order_relaxed) == this)
      storage.writer_.store(nullptr, std::memory_order_release);
    storage.release_hold(Storage::kWorkHold);
  }

  static bool has_tensors(const Storage& storage) {
    return (storage.holds_.load(std::memory_order_acquire) & Storage::kTensorsHold) != 0;
  }

  static bool is_held_by_work(const Storage& storage) {
    return storage.holds_.load(std::memory_order_acquire) >= Storage::kWorkHold;
  }

  static void await_readers(const Storage& storage) { storage.await_readers(); }

  /// The work's own note. When the last tensor of a storage with a writer dies, it becomes that
  /// writer's `clock`.
  static std::atomic<std::uint32_t>& hint(Storage& storage) { return storage.hint_; }
  static void count_write(Storage& storage) { storage.count_write(); }
  static kr_buffer memory_of(const Storage& storage) { return storage.buffer_; }

  /// Gives a reserved storage its memory.
  static void back(Storage& storage) {
    storage.backing_ = Storage::allocate(storage.device_, storage.bytes_);
    storage.buffer_ = storage.backing_->buffer_;
  }

  static void unback(Storage& storage) { storage.backing_ = {}; }

  /// A reserved storage will never get its values: any use of it throws `failure`.
  static void spoil(Storage& storage, const std::exception_ptr& failure);

 protected:
  ~PendingWork() = default;

  std::atomic<std::uint32_t> clock = 0;

 private:
  friend class Storage;

  PendingWork* older_ = nullptr;  ///< in the list of all
};

}  // namespace keyrail
