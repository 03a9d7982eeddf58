#pragma once

#include <keyrail/plugins/plugin_device.hpp>
#include <keyrail/plugins/plugins.hpp>
#include <vector>

#include "configuration.hpp"

namespace keyrail {

/// A backend that has passed the handshake. The registry's lock guards it.
class Plugin {
 public:
  /// Checks the table and starts the backend. Throws the reason to reject it.
  Plugin(std::string name, int backend_id, const kr_backend& exported,
         const BackendOptions& options);

  std::vector<DeviceReport> describe_devices() const;
  Device open(int index);

 private:
  struct Slot {
    kr_device_info info;
    std::string description;
    std::unique_ptr<PluginDevice> device;
    std::string failure;  ///< kept, since a backend is asked to open a device only once
  };

  Slot describe(int index) const;
  std::string device_name(int index) const;

  std::string name_;
  int backend_id_;
  kr_backend table_;
  std::vector<Slot> slots_;
};

}  // namespace keyrail
