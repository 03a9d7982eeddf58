#include <cstring>
#include <keyrail/core/check.hpp>
#include <keyrail/core/device_impl.hpp>
#include <keyrail/dispatcher/operator.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <mutex>

#include <keyrail/dispatcher/backend.hpp>
#include "observed.hpp"

namespace keyrail {
namespace {

static_assert(kMaxBackends + 8 == static_cast<int>(Key::kCapture));

constinit std::mutex registration_mutex;  // writers only
constinit std::array<std::atomic<const Handler*>, kKeyCount> fallbacks{};
constinit std::atomic<std::uint64_t> fallback_keys = 0;
constinit std::atomic<std::uint64_t> registrations = 0;

const Handler* exchange(std::atomic<const Handler*>& slot, std::atomic<std::uint64_t>& filled,
                        Key key, const Handler* handler) {
  const Handler* previous = slot.exchange(handler);
  filled = (handler != nullptr ? KeySet(filled) | key : KeySet(filled) - key).bits();
  ++registrations;
  return previous;
}

[[gnu::noinline]] void handle_observed(const Handler& handler, const Call& call, Key key) {
  const Observed observed({call, Stage::Kind::kKey, key});
  handler.handle(call);
}

inline void dispatch(const Call& call) {
  const KeySet fallback(fallback_keys.load(std::memory_order_acquire));
  for (KeySet active = call.keys & (call.op.handled_keys() | fallback); !active.empty();) {
    const Key key = active.highest();
    const Handler* handler = call.op.handler(key);
    if (handler == nullptr) handler = key_fallback(key);
    if (handler != nullptr) {
      const Call next{call.op, call.args, call.results, call.keys.below(key)};
      return observers() == nullptr ? handler->handle(next) : handle_observed(*handler, next, key);
    }
    active = active.below(key);  // another thread has just removed it
  }
  run_on_backend(call);
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadKeys thread_keys;
const TensorHandle Arg::kUndefined;

Scalar Arg::complex_number() const {
  double parts[2];
  std::memcpy(parts, payload_.pointer, sizeof parts);
  return Scalar::complex(parts[0], parts[1]);
}

Key backend_key(Device device) { return static_cast<Key>(device.impl().backend_id()); }

void Call::redispatch() const { dispatch(*this); }

bool Call::is_handled_further() const {
  const KeySet fallback(fallback_keys.load(std::memory_order_acquire));
  return !(keys & (op.handled_keys() | fallback)).empty();
}

void Operator::call(Span<Arg> args, Results& results) const {
  try {
    KeySet keys = thread_keys.included;
    for (const Arg& arg : args) {
      if (arg.is_tensor()) {
        keys = keys | keys_of(arg.tensor().impl());
      } else if (arg.kind() == Arg::Kind::kTensors) {
        for (const TensorHandle& tensor : arg.tensors()) {
          if (tensor.defined()) keys = keys | keys_of(tensor.impl());
        }
      } else if (arg.kind() == Arg::Kind::kDevice) {
        keys = keys | backend_key(arg.device());
      }
    }
    dispatch({*this, args, results, keys - thread_keys.excluded});
  } catch (Error& error) {
    error.blame(name());
    throw;
  }
}

const Schema& Operator::schema() const {
  if (schema_.load(std::memory_order_acquire) == nullptr) {
    const std::lock_guard lock(registration_mutex);
    if (schema_ == nullptr) schema_ = new Schema(parse_schema(definition_.schema));
  }
  return *schema_;
}

const Handler* Operator::handler(Key key) const {
  const Table* table = table_.load(std::memory_order_acquire);
  return table != nullptr ? (*table)[static_cast<int>(key)].load() : nullptr;
}

const Handler* Operator::exchange_handler(Key key, const Handler* handler) const {
  const std::lock_guard lock(registration_mutex);
  if (table_ == nullptr) table_ = new Table();
  return exchange((*table_)[static_cast<int>(key)], handled_keys_, key, handler);
}

std::uint64_t registration_count() { return registrations; }

const Handler* key_fallback(Key key) { return fallbacks[static_cast<int>(key)]; }

const Handler* exchange_key_fallback(Key key, const Handler* handler) {
  const std::lock_guard lock(registration_mutex);
  return exchange(fallbacks[static_cast<int>(key)], fallback_keys, key, handler);
}

}  // namespace keyrail
