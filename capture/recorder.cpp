#include "recorder.hpp"

#include <algorithm>
#include <keyrail/dispatcher/schema.hpp>
#include <thread>

namespace keyrail::capturing {
namespace {

/// Recorders are never destroyed, so those of ended threads serve new ones.
class IdleRecorders {
 public:
  static Recorder* take() {
    const std::lock_guard lock(mutex);
    if (all().empty()) {
      all().reserve(++count);  // so that giving it back cannot fail
      auto* made = new Recorder();
      made->publish();
      return made;
    }
    Recorder* recorder = all().back();
    all().pop_back();
    return recorder;
  }

  static void give_back(Recorder* recorder) {
    const std::lock_guard lock(mutex);
    all().push_back(recorder);
  }

 private:
  static std::vector<Recorder*>& all() {
    static auto* const list = new std::vector<Recorder*>();
    return *list;
  }

  static inline constinit std::mutex mutex;
  static inline constinit std::size_t count = 0;
};

class RecordingHandler final : public Handler {
 public:
  void handle(const Call& call) const override {
    // A handler for the backend's key must still get its turn. What it launches is not recorded.
    if (call.is_handled_further()) [[unlikely]] {
      const NoCaptureGuard as_usual;
      return call.redispatch();
    }
    run_on_backend(call, static_cast<Recorder*>(PendingWork::current));
  }
};

[[gnu::constructor]] void install_handler() {
  exchange_key_fallback(Key::kCapture, new RecordingHandler());
}

}  // namespace

void Recorder::Lock::wait() {
  while (is_taken_.exchange(true, std::memory_order_acquire))
    std::this_thread::sleep_for(std::chrono::microseconds(20));
}

Recorder& Recorder::start(std::shared_ptr<Function> function) {
  Recorder* recorder = IdleRecorders::take();
  recorder->function_ = std::move(function);
  current = recorder;
  thread_keys.included = thread_keys.included | Key::kCapture;
  return *recorder;
}

void Recorder::stop() noexcept {
  current = nullptr;
  thread_keys.included = thread_keys.included - Key::kCapture;
  function_->note_call(parts_);
  function_ = nullptr;
  IdleRecorders::give_back(this);
}

bool Recorder::defer(Route& route, const Call& call) {
  if (!route.kernel) return false;  // there are no elements
  kr_scalar scalars[2 * kMaxArguments];
  convert_scalars(route, call, scalars);
  for (;;) {
    std::unique_lock lock(lock_);
    if (failure_) [[unlikely]]
      run(nullptr);
    if (route.kind == Route::Kind::kCpuFallback) [[unlikely]] {
      run("falls back to the CPU", &call.op);
      return false;
    }
    if (!record_.steps.empty()) {
      if (route.device != record_.device()) [[unlikely]]
        run("is on another device", &call.op);
      if (record_.steps.size() == kMostSteps) [[unlikely]]
        run("the record is full");
    }
    Storage* obstacle = try_record(route, call, scalars);
    if (obstacle == nullptr) [[likely]]
      return true;
    if (obstacle->is_exposed()) {
      run("uses memory that is borrowed or exported", &call.op);
      return false;
    }
    lock.unlock();  // or two threads could wait for each other
    has_writer(*obstacle) ? static_cast<void>(obstacle->buffer()) : await_readers(*obstacle);
  }
}

/// Returns the storage that is in the way, if one is.
inline Storage* Recorder::try_record(Route& route, const Call& call, const kr_scalar* scalars) {
  const int argument_count = static_cast<int>(call.args.size());
  const std::uint32_t written = call.op.definition().written;
  const std::size_t first_use = record_.uses.size();
  make_room(1, route.buffers.size(), route.scalars.size(), route.outputs.size());
  for (const int position : route.buffers) {
    if (position < 0 || position >= argument_count) {
      record_.uses.push_back({-1, 0});
      continue;
    }
    const TensorImpl& tensor = call.args[position].tensor().impl();
    if (!try_use(*tensor.storage, tensor.offset * tensor.element_size,
                 (written >> position & 1) != 0)) [[unlikely]] {
      record_.uses.resize(first_use);
      return tensor.storage.get();
    }
  }
  const int first_output = static_cast<int>(bindings_.size());
  try {
    for (const Route::Output& output : route.outputs) {
      auto tensor = make_ref<TensorImpl>(output.geometry, output.numel, output.dtype, route.device);
      tensor->storage = make_output(route.device, output.bytes);
      add_buffer(tensor->storage.get(), 0, output.bytes);
      call.results.push_back(TensorHandle(std::move(tensor)));
    }
  } catch (...) {
    record_.uses.resize(first_use);
    throw;
  }
  for (std::size_t i = 0; i < route.buffers.size(); ++i) {
    if (route.buffers[i] >= argument_count)
      record_.uses[first_use + i].buffer = first_output + route.buffers[i] - argument_count;
  }
  for (std::uint64_t rest = route.imaginary; rest != 0; rest &= rest - 1) {
    const int i = std::countr_zero(rest);
    record_.uses[first_use + i].offset += size_of(route.primitive->operands[i].dtype);
  }
  for_each_bit(written, [&](int i) { count_write(*call.args[i].tensor().impl().storage); });
  for (std::size_t i = 0; i < route.scalars.size(); ++i) scalars_.push_back(scalars[i]);
  record_.steps.push_back(Ref<Route>::share(&route));
  clock.store(record_.steps.size(), std::memory_order_relaxed);
  return nullptr;
}

bool Recorder::try_use(Storage& storage, int64_t offset, bool is_written) {
  if (storage.batch() != nullptr) return false;
  int buffer = find(storage);
  if (buffer < 0) buffer = enlist(storage, offset);
  if (buffer < 0) return false;
  if (!entries_[buffer].is_written) {
    if (is_written && !claim(storage)) return false;
    entries_[buffer].is_written = is_written;
    if (!is_written && offset != bindings_[buffer].origin) buffer = part_of(buffer, offset);
  }
  record_.uses.push_back({buffer, offset - bindings_[buffer].origin});
  return true;
}

inline int Recorder::find(Storage& storage) const {
  const std::uint32_t hinted = hint(storage).load(std::memory_order_relaxed);
  if (hinted < bindings_.size() && bindings_[hinted].storage == &storage &&
      entries_[hinted].whole < 0) {
    return static_cast<int>(hinted);
  }
  if (!is_held_by_work(storage)) return -1;
  // Another thread reads it too, and has left its own hint.
  const auto found = std::ranges::find(bindings_, &storage, &Binding::storage);
  return found == bindings_.end() ? -1 : static_cast<int>(found - bindings_.begin());
}

int Recorder::enlist(Storage& storage, int64_t origin) {
  const bool is_new = claim_unused(storage);
  if (!is_new && (storage.is_exposed() || has_writer(storage))) return -1;
  hold(storage);
  return is_new ? add_buffer(&storage, 0, storage.bytes()) : add_buffer(&storage, origin, -1);
}

int Recorder::add_buffer(Storage* storage, int64_t origin, int64_t new_bytes) {
  const int buffer = static_cast<int>(bindings_.size());
  if (storage != nullptr) hint(*storage).store(buffer, std::memory_order_relaxed);
  bindings_.push_back({storage, origin});
  entries_.push_back({.is_written = new_bytes >= 0});
  record_.buffers.push_back({.bytes = new_bytes});
  return buffer;
}

/// A buffer of its own keeps the offset out of the record, so that one plan serves a moving window.
int Recorder::part_of(int whole, int64_t origin) {
  const int last = entries_[whole].last_part;
  if (last >= 0 && bindings_[last].origin == origin) return last;
  bindings_.push_back({bindings_[whole].storage, origin});
  entries_.push_back({.whole = whole});
  record_.buffers.emplace_back();
  return entries_[whole].last_part = static_cast<int>(bindings_.size()) - 1;
}

void Recorder::finish_for(const Storage& storage) {
  const std::lock_guard lock(lock_);
  if (!std::ranges::contains(bindings_, &storage, &Binding::storage)) return;
  if (current == this) return run("a value was read, or a pointer taken");
  try {
    run("another thread used a tensor");
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Recorder::finish(const char* cause) {
  const std::lock_guard lock(lock_);
  run(cause);
}

void Recorder::run(const char* split, const Operator* culprit) {
  const std::unique_ptr<Recorder, void (*)(Recorder*)> at_the_end(
      this, [](Recorder* self) { self->clear(); });
  ++interruptions;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  complete_record();
  if (record_.steps.empty()) {  // what it had claimed for a call that it then could not record
    for (std::size_t i = 0; i < bindings_.size(); ++i) {
      if (record_.buffers[i].is_new() && bindings_[i].storage != nullptr)
        disclaim_unused(*bindings_[i].storage);
    }
    return;
  }
  Part part;
  try {
    part = function_->look_up(record_, bindings_);
    part.split = split;
    part.culprit = culprit;
    if (parts_.size() < Function::kMostParts) parts_.push_back(part);
  } catch (...) {
    spoil_unfinished(record_, bindings_, {}, 0);
    throw;
  }
  const Inputs inputs{bindings_, scalars_};
  if (!part.plan || !part.plan->try_run(inputs)) run_unplanned(record_, inputs);
}

/// Adds what is only known at the end.
void Recorder::complete_record() {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    Record::Buffer& buffer = record_.buffers[i];
    const Storage* storage = bindings_[i].storage;
    buffer.is_held = entry.is_written && storage != nullptr && has_tensors(*storage);
    if (entry.whole < 0 || !entries_[entry.whole].is_written) continue;
    buffer.whole = entry.whole;
    buffer.offset = bindings_[i].origin - bindings_[entry.whole].origin;
  }
}

void Recorder::clear() noexcept {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].whole < 0 && bindings_[i].storage != nullptr) release(*bindings_[i].storage);
  }
  record_.steps.clear();
  record_.uses.clear();
  record_.buffers.clear();
  bindings_.clear();
  entries_.clear();
  scalars_.clear();
}

}  // namespace keyrail::capturing
