#include <keyrail/core/check.hpp>
#include <keyrail/core/pending_work.hpp>
#include <thread>

namespace keyrail {
namespace {

constinit std::atomic<PendingWork*> newest = nullptr;

/// Stands in a storage for a writer, to say what state it is in.
class Marker final : public PendingWork {
 public:
  void finish_for(const Storage& /*storage*/) override {}
  void finish(const char* /*cause*/) override {}
};

Marker unused;
Marker being_backed;
Marker spoiled;

/// Whoever catches an Error may rename it, so no two may share one.
std::exception_ptr copy_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ValueError& error) {
    return std::make_exception_ptr(error);
  } catch (const TypeError& error) {
    return std::make_exception_ptr(error);
  } catch (const IndexError& error) {
    return std::make_exception_ptr(error);
  } catch (const OutOfMemoryError& error) {
    return std::make_exception_ptr(error);
  } catch (const Error& error) {
    return std::make_exception_ptr(error);
  } catch (...) {
    return thrown;
  }
}

struct Failure final : Loan {
  explicit Failure(const std::exception_ptr& thrown) { exception = copy_of(thrown); }
  std::exception_ptr exception;
};

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local PendingWork* PendingWork::current =
    nullptr;

void PendingWork::publish() {
  older_ = newest;
  while (!newest.compare_exchange_weak(older_, this)) continue;
}

bool PendingWork::claim_unused(Storage& storage) {
  PendingWork* expected = &unused;
  return storage.writer_.load(std::memory_order_relaxed) == expected &&
         storage.writer_.compare_exchange_strong(expected, this);
}

void PendingWork::disclaim_unused(Storage& storage) {
  storage.writer_.store(&unused, std::memory_order_release);
}

bool PendingWork::claim(Storage& storage) {
  PendingWork* expected = nullptr;
  return storage.holds_.load(std::memory_order_acquire) < 2 * Storage::kWorkHold &&
         storage.writer_.compare_exchange_strong(expected, this);
}

void PendingWork::spoil(Storage& storage, const std::exception_ptr& failure) {
  unback(storage);
  storage.loan_ = new Failure(failure);
  storage.writer_.store(&spoiled, std::memory_order_release);
}

Ref<Storage> Storage::reserve(Device device, std::int64_t bytes) {
  auto storage = Ref<Storage>::adopt(new Storage(device, {}, bytes, Origin::kReserved));
  storage->writer_.store(&unused, std::memory_order_relaxed);
  return storage;
}

bool Storage::is_unused() const {
  return batch_ == nullptr && writer_.load(std::memory_order_acquire) == &unused;
}

void Storage::await_writer() const {
  check<Error>(batch_ == nullptr,
               "the tensor has a value per example of vmap, so it can neither be read, nor decide "
               "a shape, nor be used after that call or on another thread");
  auto& self = const_cast<Storage&>(*this);  // its values are the same before and after
  while (PendingWork* writer = writer_.load(std::memory_order_acquire)) {
    if (writer == &spoiled)
      std::rethrow_exception(copy_of(static_cast<const Failure*>(loan_)->exception));
    if (writer == &being_backed) std::this_thread::yield();
    writer->finish_for(*this);
    if (writer != &unused) continue;
    Ref<Storage> memory = allocate(device_, bytes_);
    if (!self.writer_.compare_exchange_strong(writer, &being_backed)) continue;
    self.buffer_ = memory->buffer_;
    self.backing_ = std::move(memory);
    self.writer_.store(nullptr, std::memory_order_release);
  }
}

void Storage::await_readers() const {
  for (PendingWork* work = newest; work != nullptr; work = work->older_) work->finish_for(*this);
}

}  // namespace keyrail
