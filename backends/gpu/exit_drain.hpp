#pragma once

#include <functional>
#include <mutex>

namespace keyrail::gpu {

/// Makes the process wait for a queue before it exits: a driver's threads crash if exit destroys
/// its globals under them. Once armed, it must last as long as the process.
class ExitDrain {
 public:
  explicit ExitDrain(std::function<void()> wait) : wait_(std::move(wait)) {}

  /// Call it on each thread that hands work to the driver.
  void arm();

 private:
  class Guard;

  std::function<void()> wait_;
  std::once_flag listed_;
  ExitDrain* older_ = nullptr;  ///< in the list of all that are armed
};

}  // namespace keyrail::gpu
