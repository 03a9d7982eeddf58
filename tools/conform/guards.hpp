#pragma once

#include <keyrail/core/storage.hpp>
#include <mutex>
#include <vector>

namespace keyrail::conform {

/// Surrounds each allocation on a device with bytes that must stay as they are, and fills it with
/// NaNs, so that a stray write and a missing one both show. It serves outputs and scratch memory
/// too.
class Guards final : public StorageSource {
 public:
  explicit Guards(Device device) : device_(device) {}

  Ref<Storage> allocate(std::int64_t bytes) override;

  /// Whether the guards of all that was freed since the last call are intact. They are read only
  /// now, because reading waits for the device and would swallow an error that a check expects.
  bool check_retired();

 private:
  void retire(Ref<Storage> whole);

  Device device_;
  std::mutex mutex_;
  std::vector<Ref<Storage>> retired_;
};

}  // namespace keyrail::conform
