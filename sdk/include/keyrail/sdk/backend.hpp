// Writing a backend in C++: derive from Device and Backend, then name the latter in KEYRAIL_PLUGIN.
// Any function may throw. See plugin.h for what the host promises and expects of each.
#pragma once

#include <keyrail/sdk/plugin.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <keyrail/sdk/dtype.hpp>
#include <keyrail/sdk/error.hpp>
#include <keyrail/sdk/extension.hpp>
#include <keyrail/sdk/kernel.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace keyrail::sdk {

/// The host's services, and the backend's table in the configuration file. Cheap to copy and keep.
class Host {
 public:
  explicit Host(const kr_host& host) : host_(&host) {}

  const kr_host& raw() const { return *host_; }

  std::optional<std::string_view> option(std::string_view key) const {
    for (const kr_option& each : options()) {
      if (each.key == key) return each.value;
    }
    return std::nullopt;
  }

  /// Throws for any other option, so that a misspelt one does not pass unnoticed.
  void accept_options(std::initializer_list<std::string_view> known) const {
    for (const kr_option& each : options()) {
      if (std::find(known.begin(), known.end(), each.key) != known.end()) continue;
      std::string message = std::string("unknown option '") + each.key + "'; this backend takes";
      for (const std::string_view key : known) message.append(" '").append(key).append("'");
      throw Error(KR_VALUE_ERROR, known.size() == 0 ? message + " none" : message);
    }
  }

 private:
  std::span<const kr_option> options() const {
    return {host_->options, static_cast<std::size_t>(host_->option_count)};
  }

  const kr_host* host_;
};

struct DeviceInfo {
  std::string description;
  std::uint64_t flags = 0;
  std::uint64_t dtypes = kAllDtypes;
  std::uint64_t opcodes = kAllOpcodes;
};

/// An open device. A null `Stream*` is its default stream.
class Device : public Handle {
 public:
  virtual void* allocate(std::int64_t bytes) = 0;
  virtual void deallocate(void* handle, std::int64_t bytes) noexcept = 0;
  virtual void upload(Stream* stream, kr_buffer target, const void* source, std::int64_t bytes) = 0;
  virtual void download(Stream* stream, void* target, kr_buffer source, std::int64_t bytes) = 0;
  virtual void synchronize(Stream* stream) = 0;

  /// A kernel for a primitive, or null to decline.
  virtual KernelPtr prepare(const kr_primitive& /*primitive*/) { return nullptr; }

  /// One kernel for all the launches of a captured plan, or null to leave them to the host. Its
  /// backend sets `kTakesPlans`.
  virtual KernelPtr prepare_plan(const kr_plan& /*plan*/) { return nullptr; }

  /// Turns `buffer` into the device API's own terms for an application, and returns the queue.
  virtual void* expose(Stream* /*stream*/, kr_buffer& /*buffer*/) { return nullptr; }
};

/// A device with further streams. Its backend sets `kHasStreams`.
class StreamDevice : public Device {
 public:
  virtual std::unique_ptr<Stream> create_stream() = 0;
  virtual std::unique_ptr<Event> record_event(Stream* stream) = 0;
  virtual void wait_event(Stream* stream, Event& event) = 0;
};

/// A native kernel for the operator of this name.
struct Operator {
  const char* name;
  KernelPtr (*prepare)(Device& device, const Call& call);
};

/// A family of devices. It is constructed once, from a `Host`, and never destroyed.
class Backend : public Handle {
 public:
  /// Redeclare these in the derived class to offer more.
  static constexpr bool kHasStreams = false;
  static constexpr bool kTakesPlans = false;
  static std::span<const Operator> operators() { return {}; }
  static std::vector<Extension> extensions() { return {}; }

  virtual int device_count() const = 0;
  virtual DeviceInfo describe(int index) const = 0;
  virtual std::unique_ptr<Device> open(int index) = 0;
};

/// The C functions behind the table of backend B.
template <class B>
class Exports {
 public:
  static const kr_backend* table() {
    static const kr_backend table = make_table();
    return &table;
  }

 private:
  // Tensors may be freed during exit, so nothing here is ever destroyed. Holding the pointers
  // tells a leak checker that this is meant.
  struct State {
    std::vector<const char*> operator_names;
    std::vector<std::unique_ptr<ExportedExtension>> extensions;
    std::vector<const kr_extension*> raw_extensions;
    std::unique_ptr<Backend> backend;
    std::vector<std::unique_ptr<Device>> devices;
  };

  static State& state() {
    static auto* const state = new State;
    return *state;
  }

  static Device& device_of(void* handle) { return *static_cast<Device*>(handle); }
  static StreamDevice& streams_of(void* handle) {
    return static_cast<StreamDevice&>(device_of(handle));
  }
  static Stream* stream_of(void* handle) { return static_cast<Stream*>(handle); }

  template <class Prepare>
  static kr_status prepare_with(kr_prepared* result, Prepare prepare) {
    const kr_status status = guarded([&] {
      KernelPtr kernel = prepare();
      result->scratch_bytes = kernel ? kernel->scratch_bytes() : 0;
      result->kernel = kernel.release();
    });
    const bool declined = status.code == KR_OK && result->kernel == nullptr;
    return declined ? kr_status{KR_DECLINED, nullptr} : status;
  }

  static kr_backend make_table() {
    kr_backend table{};
    table.struct_size = sizeof table;
    table.abi_version = KR_ABI_VERSION;
    add_devices(table);
    add_memory(table);
    add_kernels(table);
    add_extensions(table);
    if constexpr (B::kHasStreams) add_streams(table);
    return table;
  }

  static void add_devices(kr_backend& table) {
    table.start = [](const kr_host* host, std::int32_t* device_count) {
      return guarded([&] {
        host_table = host;
        state().backend = std::make_unique<B>(Host(*host));
        *device_count = state().backend->device_count();
        state().devices.resize(*device_count);
      });
    };
    table.describe_device = [](std::int32_t index, kr_device_info* result) {
      return guarded([&] {
        thread_local DeviceInfo info;
        info = state().backend->describe(index);
        result->description = info.description.c_str();
        result->flags = info.flags;
        result->dtypes = info.dtypes;
        result->opcodes = info.opcodes;
      });
    };
    table.open_device = [](std::int32_t index, void** device) {
      return guarded([&] {
        std::unique_ptr<Device>& opened = state().devices.at(index);
        opened = state().backend->open(index);
        *device = opened.get();
      });
    };
  }

  static void add_memory(kr_backend& table) {
    table.allocate = [](void* device, std::int64_t bytes, void** handle) {
      return guarded([&] { *handle = device_of(device).allocate(bytes); });
    };
    table.deallocate = [](void* device, void* handle, std::int64_t bytes) {
      device_of(device).deallocate(handle, bytes);
    };
    table.upload = [](void* device, void* stream, kr_buffer to, const void* from, int64_t bytes) {
      return guarded([&] { device_of(device).upload(stream_of(stream), to, from, bytes); });
    };
    table.download = [](void* device, void* stream, void* to, kr_buffer from, int64_t bytes) {
      return guarded([&] { device_of(device).download(stream_of(stream), to, from, bytes); });
    };
    table.synchronize = [](void* device, void* stream) {
      return guarded([&] { device_of(device).synchronize(stream_of(stream)); });
    };
  }

  static void add_kernels(kr_backend& table) {
    for (const Operator& each : B::operators()) state().operator_names.push_back(each.name);
    state().operator_names.push_back(nullptr);
    table.operators = state().operator_names.data();

    table.prepare_primitive = [](void* device, const kr_primitive* primitive, kr_prepared* result) {
      return prepare_with(result, [&] { return device_of(device).prepare(*primitive); });
    };
    table.prepare_operator = [](void* device, const kr_call* call, kr_prepared* result) {
      return prepare_with(result, [&]() -> KernelPtr {
        const std::string_view name = call->operator_name;
        for (const Operator& each : B::operators()) {
          if (each.name == name) return each.prepare(device_of(device), Call(*call));
        }
        return nullptr;
      });
    };
    if constexpr (B::kTakesPlans) {
      table.prepare_plan = [](void* device, const kr_plan* plan, kr_prepared* result) {
        return prepare_with(result, [&] { return device_of(device).prepare_plan(*plan); });
      };
    }
    table.launch = [](void* kernel, void* stream, const kr_launch* launch) {
      return guarded([&] { static_cast<Kernel*>(kernel)->launch({*launch, stream_of(stream)}); });
    };
    table.release = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  }

  static void add_extensions(kr_backend& table) {
    for (Extension& each : B::extensions()) {
      state().extensions.push_back(std::make_unique<ExportedExtension>(std::move(each)));
      state().raw_extensions.push_back(state().extensions.back()->raw());
    }
    state().raw_extensions.push_back(nullptr);
    table.extensions = state().raw_extensions.data();
    table.expose = [](void* device, void* stream, kr_buffer* buffer, void** queue) {
      return guarded([&] { *queue = device_of(device).expose(stream_of(stream), *buffer); });
    };
  }

  static void add_streams(kr_backend& table) {
    table.create_stream = [](void* device, void** stream) {
      return guarded([&] { *stream = streams_of(device).create_stream().release(); });
    };
    table.destroy_stream = [](void*, void* stream) { delete stream_of(stream); };
    table.record_event = [](void* device, void* on, void** event) {
      return guarded([&] { *event = streams_of(device).record_event(stream_of(on)).release(); });
    };
    table.wait_event = [](void* device, void* stream, void* event) {
      return guarded(
          [&] { streams_of(device).wait_event(stream_of(stream), *static_cast<Event*>(event)); });
    };
    table.destroy_event = [](void*, void* event) { delete static_cast<Event*>(event); };
  }
};

}  // namespace keyrail::sdk

/// Defines the plugin's one exported function. Use it once, outside any namespace.
#define KEYRAIL_PLUGIN(BackendType)                     \
  extern "C" const kr_backend* keyrail_plugin() {       \
    return keyrail::sdk::Exports<BackendType>::table(); \
  }
