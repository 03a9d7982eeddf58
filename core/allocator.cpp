#include "allocator.hpp"

#include <keyrail/sdk/plugin.h>

#include <array>
#include <bit>
#include <keyrail/core/check.hpp>
#include <keyrail/core/per_thread.hpp>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace keyrail {
namespace {

constexpr int64_t kLargestRequest = int64_t{1} << 60;
constexpr int64_t kMostSpareBytes = 8 << 20;  // per thread and device

/// Small sizes round up to a power of two, whose exponent this is.
int size_class(int64_t bytes) {
  return std::bit_width(static_cast<std::uint64_t>(std::max<int64_t>(bytes, KR_ALIGNMENT) - 1));
}

int64_t block_bytes(int64_t bytes) {
  if (bytes <= kLargestSmall) return int64_t{1} << size_class(bytes);
  return (bytes + KR_ALIGNMENT - 1) / KR_ALIGNMENT * KR_ALIGNMENT;
}

/// Lets AddressSanitizer see any use of a small block past its first `bytes`.
void allow_only([[maybe_unused]] const DeviceImpl& device, [[maybe_unused]] const Block& block,
                [[maybe_unused]] int64_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  if (!device.has_host_memory() || block.bytes > kLargestSmall) return;
  std::byte* first = static_cast<std::byte*>(block.buffer.handle) + block.buffer.offset;
  ASAN_UNPOISON_MEMORY_REGION(first, bytes);
  ASAN_POISON_MEMORY_REGION(first + bytes, block.bytes - bytes);
#endif
}

std::atomic<std::size_t> allocator_count = 0;

}  // namespace

int64_t allocated_size(int64_t bytes) { return bytes == 0 ? 0 : block_bytes(bytes); }

/// The small storages that one thread has freed on one device.
class Allocator::Spares {
 public:
  explicit Spares(Allocator& owner) : owner_(owner) {
    const std::lock_guard lock(owner_.mutex_);
    owner_.all_spares_.push_back(this);
  }

  ~Spares() {
    flush();
    const std::lock_guard lock(owner_.mutex_);
    std::erase(owner_.all_spares_, this);
  }

  int64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

  Storage* pop(int size_class) {
    Storage* storage = first_[size_class];
    if (storage != nullptr) {
      first_[size_class] = storage->next_spare_;
      bytes_.store(bytes() - (1 << size_class), std::memory_order_relaxed);
    }
    return storage;
  }

  void push(Storage* storage) {
    if (bytes() >= kMostSpareBytes)
      flush();  // rather than let sizes of the past crowd out new ones
    const int index = size_class(storage->bytes_);
    storage->next_spare_ = std::exchange(first_[index], storage);
    bytes_.store(bytes() + (1 << index), std::memory_order_relaxed);
  }

  [[gnu::noinline]] void flush() {
    for (int index = 0; index < std::ssize(first_); ++index) {
      while (Storage* storage = pop(index)) owner_.return_to_pool(storage);
    }
  }

 private:
  Allocator& owner_;
  std::atomic<int64_t> bytes_ = 0;  // only this thread writes it
  std::array<Storage*, std::bit_width(std::uint64_t{kLargestSmall})> first_{};
};

Allocator::Allocator(DeviceImpl& device)
    : device_(device), id_(allocator_count++), small_(device, 2 << 20), large_(device, 128 << 20) {}

inline Allocator::Spares* Allocator::this_threads_spares() {
  auto* by_device = PerThread<SparesByDevice>::get();
  if (by_device == nullptr) return nullptr;
  if (by_device->size() <= id_) [[unlikely]]
    by_device->resize(id_ + 1);
  std::unique_ptr<Spares>& spares = (*by_device)[id_];
  if (!spares) [[unlikely]]
    spares = std::make_unique<Spares>(*this);
  return spares.get();
}

Storage* Allocator::allocate(int64_t bytes) {
  Spares* spares = bytes <= kLargestSmall ? this_threads_spares() : nullptr;
  Storage* storage = spares != nullptr ? spares->pop(size_class(bytes)) : nullptr;
  if (storage == nullptr) return allocate_from_pool(bytes);
  storage->bytes_ = bytes;
  allow_only(device_, *storage->block_, bytes);
  storage->birth_ = Storage::epoch;
  return storage;
}

void Allocator::recycle(Storage* storage) noexcept {
  const auto* by_device = PerThread<SparesByDevice>::peek();
  const bool has_spares = by_device != nullptr && id_ < by_device->size() && (*by_device)[id_];
  if (!has_spares || storage->bytes_ > kLargestSmall) return return_to_pool(storage);
  allow_only(device_, *storage->block_, 0);
  (*by_device)[id_]->push(storage);
}

BlockPool& Allocator::pool_for(int64_t bytes) { return bytes <= kLargestSmall ? small_ : large_; }

[[gnu::noinline]] Storage* Allocator::allocate_from_pool(int64_t bytes) {
  Block* block = take_block(bytes);
  if (block == nullptr) {
    empty_cache();
    block = take_block(bytes);
  }
  if (block == nullptr) {
    fail<OutOfMemoryError>("cannot allocate {} bytes on {}, where tensors hold {}", bytes,
                           Device(device_), stats().allocated_bytes);
  }
  try {
    auto* storage = new Storage(Device(device_), block->buffer, bytes);
    storage->block_ = block;
    allow_only(device_, *block, bytes);
    return storage;
  } catch (...) {
    give_back(block);
    throw;
  }
}

Block* Allocator::take_block(int64_t bytes) {
  if (bytes > kLargestRequest) return nullptr;
  const std::lock_guard lock(mutex_);
  try {
    Block* block = pool_for(bytes).take(block_bytes(bytes));
    taken_bytes_ += block->bytes;
    peak_bytes_ = std::max(peak_bytes_, taken_bytes_);
    return block;
  } catch (const OutOfMemoryError&) {
    return nullptr;
  }
}

[[gnu::noinline]] void Allocator::return_to_pool(Storage* storage) noexcept {
  Block* block = storage->block_;
  delete storage;
  give_back(block);
}

void Allocator::give_back(Block* block) noexcept {
  allow_only(device_, *block, block->bytes);
  const std::lock_guard lock(mutex_);
  taken_bytes_ -= block->bytes;
  pool_for(block->bytes).give_back(block);
}

MemoryStats Allocator::stats() {
  const std::lock_guard lock(mutex_);
  int64_t allocated = taken_bytes_;
  for (const Spares* spares : all_spares_) allocated -= spares->bytes();
  return {allocated, peak_bytes_, small_.reserved_bytes() + large_.reserved_bytes(),
          small_.backend_allocations() + large_.backend_allocations()};
}

void Allocator::reset_peak() {
  const std::lock_guard lock(mutex_);
  peak_bytes_ = taken_bytes_;
}

void Allocator::empty_cache() {
  if (Spares* spares = this_threads_spares()) spares->flush();
  const std::lock_guard lock(mutex_);
  small_.trim();
  large_.trim();
}

}  // namespace keyrail
