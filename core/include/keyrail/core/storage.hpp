#pragma once

#include <keyrail/sdk/kernel.h>

#include <keyrail/core/device.hpp>
#include <keyrail/core/pool.hpp>
#include <keyrail/core/ref.hpp>

namespace keyrail {

struct Block;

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

  kr_buffer buffer() const { return buffer_; }
  std::int64_t bytes() const { return bytes_; }

  /// Borrowed memory may be the same as another storage's.
  bool is_borrowed() const { return block_ == nullptr; }

  /// Counts the writes, so that autograd notices when a saved value has changed.
  std::uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  void bump_version() { version_.store(version() + 1, std::memory_order_relaxed); }

  void destroy() noexcept;

 private:
  friend class Allocator;
  Storage(Device device, kr_buffer buffer, std::int64_t bytes)
      : device_(device), buffer_(buffer), bytes_(bytes) {}

  Device device_;
  kr_buffer buffer_;
  std::int64_t bytes_;
  std::atomic<std::uint64_t> version_ = 0;
  Block* block_ = nullptr;
  Loan* loan_ = nullptr;
  Storage* next_spare_ = nullptr;
};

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
