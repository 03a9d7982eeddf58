#include <keyrail/autograd/grad_mode.hpp>
#include <keyrail/dispatcher/keys.hpp>

namespace keyrail {
namespace {

constinit thread_local int inference_depth = 0;

}  // namespace

void set_grad_enabled(bool enabled) {
  KeySet& excluded = thread_keys.excluded;
  excluded =
      enabled && inference_depth == 0 ? excluded - Key::kAutograd : excluded | Key::kAutograd;
}

bool is_grad_enabled() { return !thread_keys.excluded.has(Key::kAutograd); }

GradModeGuard::GradModeGuard(bool enabled) : was_enabled_(is_grad_enabled()) {
  set_grad_enabled(enabled);
}

GradModeGuard::~GradModeGuard() { set_grad_enabled(was_enabled_); }

InferenceMode::InferenceMode() { ++inference_depth; }
InferenceMode::~InferenceMode() { --inference_depth; }

}  // namespace keyrail
