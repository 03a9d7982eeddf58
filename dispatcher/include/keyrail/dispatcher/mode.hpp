#pragma once

#include <keyrail/dispatcher/operator.hpp>

namespace keyrail {

/// While it lives, `handler` sees each call on this thread first, and may answer it or
/// `redispatch()`. Modes nest, and a mode does not see the calls that it makes itself.
class [[nodiscard]] ModeGuard {
 public:
  explicit ModeGuard(const Handler& handler);
  ModeGuard(const ModeGuard&) = delete;
  ModeGuard& operator=(const ModeGuard&) = delete;
  ~ModeGuard();

 private:
  friend class InnermostMode;

  const Handler& handler_;
  const ModeGuard* outer_;
};

}  // namespace keyrail
