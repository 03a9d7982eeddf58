#pragma once

#include <keyrail/core/storage.hpp>
#include <memory>
#include <mutex>
#include <vector>

#include "block_pool.hpp"

namespace keyrail {

/// One device's caching allocator. Each thread keeps small storages at hand, so that a small call
/// takes no lock; the rest comes from pools that all threads share.
class Allocator {
 public:
  explicit Allocator(DeviceImpl& device);

  Storage* allocate(std::int64_t bytes);
  void recycle(Storage* storage) noexcept;

  MemoryStats stats();
  void reset_peak();
  void empty_cache();

  std::atomic<StorageSource*> source = nullptr;

 private:
  class Spares;
  using SparesByDevice = std::vector<std::unique_ptr<Spares>>;

  Spares* this_threads_spares();
  BlockPool& pool_for(std::int64_t bytes);
  Storage* allocate_from_pool(std::int64_t bytes);
  Block* take_block(std::int64_t bytes);
  void return_to_pool(Storage* storage) noexcept;
  void give_back(Block* block) noexcept;

  DeviceImpl& device_;
  std::size_t id_;
  std::mutex mutex_;
  BlockPool small_;  // apart, so that a long-lived scalar cannot pin a large allocation
  BlockPool large_;
  std::vector<const Spares*> all_spares_;
  std::int64_t taken_bytes_ = 0;
  std::int64_t peak_bytes_ = 0;
};

}  // namespace keyrail
