#pragma once

namespace keyrail {

/// Whether this thread's operators are recorded for backward.
bool is_grad_enabled();
void set_grad_enabled(bool enabled);

/// Switches recording on or off for a scope.
class [[nodiscard]] GradModeGuard {
 public:
  explicit GradModeGuard(bool enabled);
  GradModeGuard(const GradModeGuard&) = delete;
  GradModeGuard& operator=(const GradModeGuard&) = delete;
  ~GradModeGuard();

 private:
  bool was_enabled_;
};

struct [[nodiscard]] NoGradGuard : GradModeGuard {
  NoGradGuard() : GradModeGuard(false) {}
};

/// A NoGradGuard that no GradModeGuard inside it can undo. Its tensors are ordinary ones.
class [[nodiscard]] InferenceMode : NoGradGuard {
 public:
  InferenceMode();
  ~InferenceMode();
};

}  // namespace keyrail
