#include <keyrail/core/device_impl.hpp>
#include <keyrail/core/storage.hpp>

#include "allocator.hpp"

namespace keyrail {

void set_storage_source(Device device, StorageSource* source) {
  device.impl().allocator().source = source;
}

Ref<Storage> Storage::allocate(Device device, int64_t bytes) {
  StorageSource* source = device.impl().allocator().source.load(std::memory_order_acquire);
  return source == nullptr ? allocate_cached(device, bytes) : source->allocate(bytes);
}

Ref<Storage> Storage::allocate_cached(Device device, int64_t bytes) {
  return Ref<Storage>::adopt(device.impl().allocator().allocate(bytes));
}

Ref<Storage> Storage::borrow(Device device, kr_buffer buffer, int64_t bytes, Loan* loan) {
  auto storage = Ref<Storage>::adopt(new Storage(device, buffer, bytes));
  storage->loan_ = loan;
  return storage;
}

void Storage::destroy() noexcept {
  if (!is_borrowed()) return device_.impl().allocator().recycle(this);
  delete loan_;
  delete this;
}

}  // namespace keyrail
