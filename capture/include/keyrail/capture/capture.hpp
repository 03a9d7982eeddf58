// Running a function's operators as one plan. docs/capture.md tells what that promises.
#pragma once

#include <functional>
#include <keyrail/dispatcher/keys.hpp>
#include <memory>
#include <string>
#include <vector>

namespace keyrail {

class PendingWork;

namespace capturing {
class Function;
class Recorder;
}  // namespace capturing

/// How a captured function has fared.
struct CaptureReport {
  /// The operators that were recorded from one split to the next.
  struct Part {
    int64_t operators = 0;
    int64_t kernels = 0;      ///< how many launches they became
    int64_t arena_bytes = 0;  ///< for the temporaries that have no memory of their own
    std::string miss;         ///< why no plan was at hand; empty if one was
    std::string split;        ///< why it ended before the function did; empty if it did not
    std::string text;         ///< a line per launch
    std::string graphviz;
  };

  int64_t calls = 0;
  int64_t hits = 0;    ///< parts that found a plan
  int64_t misses = 0;  ///< parts that did not
  int64_t plans = 0;   ///< kept now
  double planning_seconds = 0;
  std::vector<Part> last_call;  ///< at most its first 64 parts
};

std::string to_string(const CaptureReport& report);

/// What a Captured has apart from its function. Copies share their plans.
class CapturedBase {
 public:
  CaptureReport report() const;

 protected:
  CapturedBase();

  /// Records this thread's operators. Inside another it does nothing, so that calls nest.
  class Scope {
   public:
    explicit Scope(const CapturedBase& captured);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    /// Runs what is pending.
    void finish() const;

   private:
    capturing::Recorder* recorder_ = nullptr;
  };

  template <class Callable, class... Arguments>
  decltype(auto) run(Callable& callable, Arguments&&... arguments) const {
    using Result = std::invoke_result_t<Callable&, Arguments...>;
    const Scope scope(*this);
    const auto invoke = [&]() -> Result {
      try {
        return std::invoke(callable, std::forward<Arguments>(arguments)...);
      } catch (...) {
        scope.finish();  // if this throws, it is for an operator that came first
        throw;
      }
    };
    if constexpr (std::is_void_v<Result>) {
      invoke();
      scope.finish();
    } else if constexpr (std::is_reference_v<Result>) {
      Result result = invoke();
      scope.finish();
      return std::forward<Result>(result);
    } else {
      Result result = invoke();
      scope.finish();
      return result;
    }
  }

 private:
  std::shared_ptr<capturing::Function> function_;
};

template <class Callable>
class Captured : public CapturedBase {
 public:
  explicit Captured(Callable callable) : callable_(std::move(callable)) {}

  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) {
    return run(callable_, std::forward<Arguments>(arguments)...);
  }

  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) const {
    return run(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  Callable callable_;
};

/// A function that does what `callable` does, faster. It calls `callable` every time, but only
/// records the operators; a record that has been seen before runs as a fused plan.
template <class Callable>
Captured<Callable> capture(Callable callable) {
  return Captured<Callable>(std::move(callable));
}

/// Runs what is pending, and for a scope each operator as it is called.
class [[nodiscard]] NoCaptureGuard {
 public:
  NoCaptureGuard();
  NoCaptureGuard(const NoCaptureGuard&) = delete;
  NoCaptureGuard& operator=(const NoCaptureGuard&) = delete;
  ~NoCaptureGuard();

 private:
  PendingWork* suspended_;
  ExcludeKey excluded_{Key::kCapture};
};

}  // namespace keyrail
