// The settings of a process. Each comes from the strongest of: these functions, the environment,
// the configuration file.
#pragma once

#include <keyrail/core/device.hpp>
#include <string>
#include <vector>

namespace keyrail {

/// Where factories put tensors unless told otherwise.
Device default_device();
void set_default_device(Device device);

struct DeviceChoice {
  Device device;
  std::string source;  ///< "set_default_device", "KEYRAIL_DEVICE", "FILE:LINE" or "default"
  std::vector<std::string> passed_over;  ///< why each earlier preference could not be had
};

/// The default device, and how it came to be that.
DeviceChoice default_device_choice();

/// The first of these devices that opens, as in `first_available({"vulkan", "cpu"})`.
Device first_available(const std::vector<std::string>& preferences);

/// Device("cpu"), without the look-up.
Device cpu_device();

/// What happens when a backend cannot run an operator and the CPU could.
enum class Fallback { kAllow, kWarn, kError };
Fallback fallback();
void set_fallback(Fallback fallback);

/// How many host threads a kernel may use; 0 leaves it to the backend.
int thread_count();
void set_thread_count(int count);

}  // namespace keyrail
