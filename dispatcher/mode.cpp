#include <keyrail/dispatcher/mode.hpp>

namespace keyrail {
namespace {

constinit thread_local const ModeGuard* innermost = nullptr;

void set_innermost(const ModeGuard* mode) {
  innermost = mode;
  KeySet& included = thread_keys.included;
  included = mode != nullptr ? included | Key::kMode : included - Key::kMode;
}

}  // namespace

/// The fallback of the mode key.
class InnermostMode final : public Handler {
 public:
  void handle(const Call& call) const override {
    struct Restore {
      ~Restore() { set_innermost(mode); }
      const ModeGuard* mode;
    } const current{innermost};
    if (current.mode == nullptr) return call.redispatch();
    set_innermost(current.mode->outer_);
    const KeySet keys = innermost != nullptr ? call.keys | Key::kMode : call.keys;
    current.mode->handler_.handle({call.op, call.args, call.results, keys});
  }
};

[[maybe_unused]] static const bool kInstalled =
    exchange_key_fallback(Key::kMode, new InnermostMode()) == nullptr;

ModeGuard::ModeGuard(const Handler& handler) : handler_(handler), outer_(innermost) {
  set_innermost(this);
}

ModeGuard::~ModeGuard() { set_innermost(outer_); }

}  // namespace keyrail
