// Mixed precision: products and convolutions in 16 bits, and what needs range or accuracy in 32.
#pragma once

#include <keyrail/dispatcher/keys.hpp>
#include <optional>

namespace keyrail {

/// This thread's, or none while autocast is off.
std::optional<DType> autocast_dtype();

/// Takes bfloat16 or float16, or none to turn autocast off.
void set_autocast_dtype(std::optional<DType> dtype);

/// `set_autocast_dtype` for a scope. A backward pass is never autocast: each gradient is computed
/// in the dtype that its operator ran in.
class [[nodiscard]] AutocastGuard {
 public:
  explicit AutocastGuard(std::optional<DType> dtype = bfloat16) { set_autocast_dtype(dtype); }
  AutocastGuard(const AutocastGuard&) = delete;
  AutocastGuard& operator=(const AutocastGuard&) = delete;
  ~AutocastGuard() { set_autocast_dtype(before_); }

 private:
  std::optional<DType> before_ = autocast_dtype();
};

}  // namespace keyrail
