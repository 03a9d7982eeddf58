// From a name, or a list of names, to an open device.
#include "device_choice.hpp"

#include <fmt/ranges.h>

#include <keyrail/core/check.hpp>
#include <keyrail/plugins/plugins.hpp>

#include "configuration.hpp"
#include "registry.hpp"
#include "text.hpp"

namespace keyrail {
namespace {

Device gpu_or_cpu() {
  std::vector<std::string> preferences;
  for (const PluginReport& plugin : list_plugins()) {
    for (const DeviceReport& device : plugin.devices) {
      if (device.is_gpu) preferences.push_back(device.name);
    }
  }
  preferences.emplace_back("cpu");
  return choose_device(preferences, "auto").device;
}

Device device_named(std::string_view name) {
  if (normalized(name) == "auto") return gpu_or_cpu();
  const std::size_t colon = name.find(':');
  const std::string backend = normalized(name.substr(0, colon));
  const std::optional<int> index = colon == name.npos ? 0 : parse_count(name.substr(colon + 1));
  if (backend.empty() || !index) {
    fail("'{}' is no device name, such as 'cpu', 'opencl:1' or 'auto'", name);
  }
  return open_device(backend, *index);
}

}  // namespace

Device::Device(std::string_view name) : Device(device_named(name)) {}

DeviceChoice choose_device(const std::vector<std::string>& preferences, const std::string& source) {
  configuration();  // its errors are no reason to pass a device over
  check(!preferences.empty(), "{}: no device is named", source);
  std::vector<std::string> passed_over;
  for (const std::string& name : preferences) {
    try {
      return {Device(name), source, passed_over};
    } catch (const Error& error) {
      passed_over.emplace_back(error.what());
    }
  }
  if (passed_over.size() == 1) fail("{}: {}", source, passed_over.front());
  fail("{}: none of these devices is available:\n  {}", source, fmt::join(passed_over, "\n  "));
}

Device first_available(const std::vector<std::string>& preferences) {
  return choose_device(preferences, "first_available").device;
}

}  // namespace keyrail
