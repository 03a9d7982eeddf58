#pragma once

#include <keyrail/sdk/kernel.h>

#include <keyrail/core/device.hpp>
#include <keyrail/core/pool.hpp>
#include <keyrail/core/ref.hpp>

namespace keyrail {

struct Batch;
struct Block;
class PendingWork;

/// Gives borrowed memory back to its owner when it is destroyed.
struct Loan {
  virtual ~Loan() = default;
};

/// A run of device memory, shared by a tensor and its views.
class Storage : public Counted, public Pooled {
 public:
  static Ref<Storage> allocate(Device device, std::int64_t bytes);

  /// Past any StorageSource.
  static Ref<Storage> allocate_cached(Device device, std::int64_t bytes);

  /// Wraps memory that someone else owns. Takes `loan` over, which may be null.
  static Ref<Storage> borrow(Device device, kr_buffer buffer, std::int64_t bytes, Loan* loan);

  /// Takes no memory until it is used, so that a plan can find it a place, or do without it.
  static Ref<Storage> reserve(Device device, std::int64_t bytes);

  /// Stands for one example of `batch`, and has no memory of its own.
  static Ref<Storage> of_batch(Device device, Batch batch, std::int64_t bytes);

  /// First runs any deferred work that writes here.
  kr_buffer buffer() const {
    if (writer_.load(std::memory_order_acquire) != nullptr || batch_ != nullptr) [[unlikely]]
      await_writer();
    return buffer_;
  }

  std::int64_t bytes() const { return bytes_; }

  /// Borrowed memory may be the same as another storage's.
  bool is_borrowed() const { return origin_ == Origin::kBorrowed; }

  /// Whether it can be read or changed other than by operators. Work on it is never deferred.
  bool is_exposed() const { return is_exposed_.load(std::memory_order_relaxed); }

  /// Comes before a pointer is handed out.
  void expose();

  /// The owner of borrowed memory vouches that only operators on this storage will touch it.
  void conceal() { is_exposed_.store(false, std::memory_order_relaxed); }

  /// Counts the writes, so that autograd notices when a saved value has changed.
  std::uint64_t version() const {
    return version_.load(std::memory_order_relaxed) + (batch_ != nullptr ? version_of_batch() : 0);
  }

  /// Comes before each write, and first runs any deferred work that needs the old values.
  void bump_version() {
    if (holds_.load(std::memory_order_acquire) != kTensorsHold) [[unlikely]]
      await_readers();
    count_write();
  }

  /// Whether it was reserved, and nothing has been written to it or read from it.
  bool is_unused() const;

  /// Whether no other tensor, and no one outside, has these elements.
  bool is_private() const {
    return is_unique() && !is_exposed() && (batch_ == nullptr || has_private_batch());
  }

  /// Null but under vmap.
  Batch* batch() const { return batch_; }

  /// Its tensors stand for the examples of `batch` from now on.
  void set_batch(Batch batch);

  /// Stamps the storages that this thread makes.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local std::uint64_t epoch;
  std::uint64_t birth() const { return birth_; }

  void destroy() noexcept;

 private:
  friend class Allocator;
  friend class PendingWork;

  enum class Origin : std::uint8_t { kAllocator, kBorrowed, kReserved };

  // The tensors hold it together, and each piece of deferred work by itself.
  static constexpr std::uint32_t kTensorsHold = 1;
  static constexpr std::uint32_t kWorkHold = 2;

  Storage(Device device, kr_buffer buffer, std::int64_t bytes, Origin origin = Origin::kAllocator)
      : origin_(origin), device_(device), buffer_(buffer), bytes_(bytes) {}

  void count_write() {
    version_.store(version_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  std::uint64_t version_of_batch() const;
  bool has_private_batch() const;
  void await_writer() const;
  void await_readers() const;
  void release_hold(std::uint32_t hold) noexcept;

  std::atomic<std::uint32_t> holds_ = kTensorsHold;
  std::atomic<PendingWork*> writer_ = nullptr;
  std::atomic<std::uint32_t> hint_ = 0;  ///< where deferred work last listed it
  std::atomic<bool> is_exposed_ = false;
  Origin origin_;
  Device device_;
  kr_buffer buffer_;
  std::int64_t bytes_;
  std::atomic<std::uint64_t> version_ = 0;
  std::uint64_t birth_ = epoch;
  Batch* batch_ = nullptr;
  Block* block_ = nullptr;
  Loan* loan_ = nullptr;
  Ref<Storage> backing_;  ///< the memory of one that was reserved
  Storage* next_spare_ = nullptr;
};

/// A thread keeps freed storages up to this size at hand, for others that take as much.
inline constexpr std::int64_t kLargestSmall = 64 << 10;

/// What the caching allocator takes for a storage of this size.
std::int64_t allocated_size(std::int64_t bytes);

/// Stands in for a device's caching allocator, to watch or shape what operators allocate.
class StorageSource {
 public:
  virtual Ref<Storage> allocate(std::int64_t bytes) = 0;

 protected:
  virtual ~StorageSource() = default;
};

/// Null restores the caching allocator. `source` must outlive the allocations that may reach it.
void set_storage_source(Device device, StorageSource* source);

}  // namespace keyrail
