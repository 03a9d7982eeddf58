#pragma once

#include <keyrail/dispatcher/observer.hpp>
#include <vector>

namespace keyrail {

using Observers = std::vector<Observer*>;

/// Null while there are none. A list never changes once it is published.
extern constinit std::atomic<const Observers*> current_observers;

inline const Observers* observers() { return current_observers.load(std::memory_order_acquire); }

/// Reports a stage for a scope.
class Observed {
 public:
  explicit Observed(const Stage& stage);
  ~Observed();

 private:
  const Observers* observers_ = observers();
  Stage stage_;
};

}  // namespace keyrail
