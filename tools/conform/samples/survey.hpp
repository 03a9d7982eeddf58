#pragma once

#include <keyrail/dispatcher/observer.hpp>
#include <map>
#include <set>
#include <vector>

namespace keyrail::conform {

/// How an operator runs on a backend. Of the ways that its calls take, the last here counts.
enum class Support { kView, kDecomposed, kNative, kFallback };
std::string_view to_string(Support support);

/// Notes how each operator that this thread calls is run, while it lives.
class Survey final : Observer {
 public:
  struct Finding {
    Support support = Support::kView;
    std::set<std::string> kernels;  ///< the primitives and native kernels that it came down to
  };

  explicit Survey(Device device);
  ~Survey() override { detach(); }

  const std::map<std::string_view, Finding>& findings() const { return findings_; }

  /// The operators that fell back although the device claims every dtype that they need.
  const std::set<std::string_view>& avoidable_fallbacks() const { return avoidable_; }

 private:
  void enter(const Stage& stage) override;
  void leave(const Stage& stage) noexcept override;

  Device device_;
  std::map<std::string_view, Finding> findings_;
  std::set<std::string_view> avoidable_;
  std::vector<Finding*> open_;
};

bool claims(Device device, DType dtype);

}  // namespace keyrail::conform
