#include <keyrail/core/batch.hpp>
#include <keyrail/core/device_impl.hpp>
#include <keyrail/core/pending_work.hpp>

#include <utility>

#include "allocator.hpp"

namespace keyrail {

[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t Storage::epoch = 0;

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
  auto storage = Ref<Storage>::adopt(new Storage(device, buffer, bytes, Origin::kBorrowed));
  storage->loan_ = loan;
  storage->is_exposed_ = true;
  return storage;
}

Ref<Storage> Storage::of_batch(Device device, Batch batch, int64_t bytes) {
  auto storage = Ref<Storage>::adopt(new Storage(device, {}, bytes, Origin::kReserved));
  storage->birth_ = batch.examples->birth_;
  storage->batch_ = new Batch(std::move(batch));
  return storage;
}

void Storage::set_batch(Batch batch) {
  version_ = version() + 1;
  delete std::exchange(batch_, new Batch(std::move(batch)));
}

std::uint64_t Storage::version_of_batch() const { return batch_->examples->version(); }
bool Storage::has_private_batch() const { return batch_->examples->is_private(); }

void Storage::expose() {
  await_writer();
  if (holds_.load(std::memory_order_acquire) != kTensorsHold) await_readers();
  is_exposed_.store(true, std::memory_order_relaxed);
}

void Storage::destroy() noexcept {
  if (const PendingWork* writer = writer_.load(std::memory_order_acquire))
    hint_.store(writer->clock.load(std::memory_order_relaxed), std::memory_order_relaxed);
  release_hold(kTensorsHold);
}

void Storage::release_hold(std::uint32_t hold) noexcept {
  if (holds_.load(std::memory_order_acquire) != hold &&
      holds_.fetch_sub(hold, std::memory_order_acq_rel) != hold) {
    return;
  }
  if (batch_ != nullptr) delete std::exchange(batch_, nullptr);
  if (origin_ == Origin::kAllocator) {
    holds_.store(kTensorsHold, std::memory_order_relaxed);
    conceal();
    return device_.impl().allocator().recycle(this);
  }
  delete loan_;
  delete this;
}

}  // namespace keyrail
