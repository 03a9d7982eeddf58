#pragma once

#include <array>
#include <atomic>
#include <keyrail/dispatcher/arg.hpp>
#include <keyrail/dispatcher/keys.hpp>
#include <string_view>

namespace keyrail {

class Lowering;
class Operator;
struct Parameter;
struct Schema;
namespace autograd {
struct Derivative;
}

/// A call on its way down the keys. Every layer takes calls in this one form.
struct Call {
  const Operator& op;
  Span<Arg> args;
  Results& results;
  KeySet keys;  ///< those still to visit

  /// Passes the call to the next layer.
  void redispatch() const;

  /// Whether that is a handler, rather than the backend.
  bool is_handled_further() const;
};

/// What runs an operator at one key.
class Handler {
 public:
  virtual ~Handler() = default;
  virtual void handle(const Call& call) const = 0;
};

/// What an operator is, apart from anything registered for it later. Masks have a bit per argument.
struct Definition {
  enum class Form : std::uint8_t { kPlain, kView, kInPlace, kOut };

  /// What autocast makes of the floating tensors among the arguments.
  enum class Autocast : std::uint8_t { kUntouched, kNarrow, kWide };

  const char* name;
  const char* schema;
  Form form = Form::kPlain;
  bool crosses_devices = false;  ///< decomposes, rather than fails, if its tensors' devices differ
  bool is_library = false;  ///< has no decomposition: without a kernel by name, the CPU runs it
  Autocast autocast = Autocast::kUntouched;
  const char* provider = nullptr;  ///< the plugin that runs it on the CPU's tensors, if not `cpu`
  std::uint32_t written = 0;
  std::uint32_t scalars = 0;       ///< of type Scalar: passed at launch, and so no part of a plan
  std::uint32_t selects_code = 0;  ///< scalars whose simple values, like 0, 1 or 2, are in the plan
  const Operator* functional = nullptr;  ///< what an in-place or out= form was derived from

  /// The shape rule: checks the arguments' metadata, lays out the outputs, and may go on to
  /// describe the one primitive that fills them.
  void (*lower)(Lowering& lowering) = nullptr;

  /// Computes the results from other operators, or for a view from its base's geometry.
  void (*decompose)(const Call& call) = nullptr;
};

class Operator {
 public:
  explicit constexpr Operator(const Definition& definition) : definition_(definition) {}

  std::string_view name() const { return definition_.name; }
  const Definition& definition() const { return definition_; }
  const Schema& schema() const;

  /// Trusts `args` to match the schema; `call` in <keyrail/dispatcher/registry.hpp> does not.
  void call(Span<Arg> args, Results& results) const;

  /// Null if none is registered. The handler must outlive every call that might see it.
  const Handler* handler(Key key) const;
  const Handler* exchange_handler(Key key, const Handler* handler) const;
  KeySet handled_keys() const { return KeySet(handled_keys_.load(std::memory_order_acquire)); }

  /// Autograd's slot.
  const autograd::Derivative* derivative() const {
    return derivative_.load(std::memory_order_acquire);
  }
  void set_derivative(const autograd::Derivative* derivative) const { derivative_ = derivative; }

 private:
  using Table = std::array<std::atomic<const Handler*>, kKeyCount>;

  Definition definition_;
  mutable std::atomic<std::uint64_t> handled_keys_ = 0;
  mutable std::atomic<Table*> table_ = nullptr;
  mutable std::atomic<const Schema*> schema_ = nullptr;
  mutable std::atomic<const autograd::Derivative*> derivative_ = nullptr;
};

/// The handler for operators that have none of their own at `key`. With neither, a call passes the
/// key by; past the last key it goes to the tensors' device.
const Handler* key_fallback(Key key);
const Handler* exchange_key_fallback(Key key, const Handler* handler);

/// Changes whenever any handler does.
std::uint64_t registration_count();

/// Calls `visit(position)` for each set bit of `mask`, from the lowest.
void for_each_bit(std::uint32_t mask, auto visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

}  // namespace keyrail
