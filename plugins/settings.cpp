#include <atomic>
#include <keyrail/core/check.hpp>
#include <keyrail/plugins/settings.hpp>

#include "configuration.hpp"
#include "device_choice.hpp"

namespace keyrail {
namespace {

/// A value that the API sets, and that otherwise is looked up on first use.
template <class T, T kUnset>
class Setting {
 public:
  T get(auto look_up) {
    const T value = value_.load(std::memory_order_acquire);
    return value != kUnset ? value : initialize(look_up);
  }

  void set(T value) { value_.store(value, std::memory_order_release); }

 private:
  [[gnu::noinline]] T initialize(auto look_up) {
    T unset = kUnset;
    value_.compare_exchange_strong(unset, look_up());  // a `set` in the meantime wins
    return value_;
  }

  std::atomic<T> value_ = kUnset;
};

constinit Setting<DeviceImpl*, nullptr> default_device_setting;
constinit Setting<DeviceImpl*, nullptr> cpu_device_setting;
constinit Setting<int, -1> fallback_setting;
constinit Setting<int, -1> thread_count_setting;
constinit std::atomic<bool> default_device_was_set = false;

DeviceChoice configured_device() {
  const Configuration& config = configuration();
  // What was broken may have named a device, and running on another in silence would be worse.
  if (!config.errors.empty()) throw ValueError(config.errors);
  return choose_device(config.devices, config.devices_source);
}

}  // namespace

Device default_device() {
  return Device(*default_device_setting.get([] { return &configured_device().device.impl(); }));
}

void set_default_device(Device device) {
  default_device_setting.set(&device.impl());
  default_device_was_set = true;
}

DeviceChoice default_device_choice() {
  if (default_device_was_set) return {default_device(), "set_default_device", {}};
  DeviceChoice choice = configured_device();
  choice.device = default_device();  // a plugin that was added since does not change it
  return choice;
}

Device cpu_device() {
  return Device(*cpu_device_setting.get([] { return &Device("cpu").impl(); }));
}

Fallback fallback() {
  const auto configured = [] { return static_cast<int>(configuration().fallback); };
  return static_cast<Fallback>(fallback_setting.get(configured));
}

void set_fallback(Fallback fallback) { fallback_setting.set(static_cast<int>(fallback)); }

int thread_count() {
  return thread_count_setting.get([] { return configuration().threads; });
}

void set_thread_count(int count) {
  thread_count_setting.set(parse_thread_count(std::to_string(count)));
}

}  // namespace keyrail
