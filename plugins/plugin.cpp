#include "plugin.hpp"

#include <keyrail/core/check.hpp>
#include <keyrail/plugins/extension_host.hpp>

namespace keyrail {
namespace {

constexpr int kMostDevices = 1 << 16;

/// An older plugin's table is shorter than ours and a newer one's longer.
kr_backend full_sized_copy(const kr_backend& exported) {
  check<Error>(exported.struct_size >= offsetof(kr_backend, start) &&
                   exported.struct_size % alignof(kr_backend) == 0,
               "its table has the impossible struct_size {}", exported.struct_size);
  check<Error>(exported.abi_version == KR_ABI_VERSION,
               "it was built for ABI version {}, and this Keyrail has version {}",
               exported.abi_version, int{KR_ABI_VERSION});
  return full_sized(exported);
}

void check_functions(const kr_backend& table) {
  const auto require = [](auto* member, std::string_view name) {
    check<Error>(member != nullptr, "its table lacks '{}'", name);
  };
  require(table.start, "start");
  require(table.describe_device, "describe_device");
  require(table.open_device, "open_device");
  require(table.allocate, "allocate");
  require(table.deallocate, "deallocate");
  require(table.upload, "upload");
  require(table.download, "download");
  require(table.synchronize, "synchronize");
  if (table.operators != nullptr && *table.operators != nullptr) {
    require(table.prepare_operator, "prepare_operator");
  }
  if (table.prepare_primitive != nullptr || table.prepare_operator != nullptr) {
    require(table.launch, "launch");
    require(table.release, "release");
  }
  if (table.create_stream != nullptr) {
    require(table.destroy_stream, "destroy_stream");
    require(table.record_event, "record_event");
    require(table.wait_event, "wait_event");
    require(table.destroy_event, "destroy_event");
  }
}

/// The host's table with all that it points to.
struct Host {
  explicit Host(BackendOptions backend_options) : texts(std::move(backend_options)) {
    for (const auto& [key, value] : texts) options.push_back({key.c_str(), value.c_str()});
    table.struct_size = sizeof table;
    table.abi_version = KR_ABI_VERSION;
    table.option_count = static_cast<std::int32_t>(options.size());
    table.options = options.data();
    table.thread_count = thread_count;
    extension_host.complete_table(table);
  }

  BackendOptions texts;
  std::vector<kr_option> options;
  kr_host table{};
};

/// Even a backend that fails to start may keep the pointer, so this is never freed.
const kr_host* make_host(const BackendOptions& options) {
  static auto& hosts = *new std::vector<std::unique_ptr<Host>>;
  return &hosts.emplace_back(std::make_unique<Host>(options))->table;
}

}  // namespace

constinit ExtensionHost extension_host{};

Plugin::Plugin(std::string name, int backend_id, const kr_backend& exported,
               const BackendOptions& options)
    : name_(std::move(name)), backend_id_(backend_id), table_(full_sized_copy(exported)) {
  check_functions(table_);
  std::int32_t count = 0;
  raise_if_failed(table_.start(make_host(options), &count));
  check<Error>(count >= 0 && count <= kMostDevices, "it claims to have {} devices", count);
  for (int index = 0; index < count; ++index) slots_.push_back(describe(index));
  if (table_.extensions != nullptr) extension_host.install(backend_id, table_.extensions);
}

Plugin::Slot Plugin::describe(int index) const {
  Slot slot{};
  slot.info.struct_size = sizeof slot.info;
  raise_if_failed(table_.describe_device(index, &slot.info));
  if (const char* text = std::exchange(slot.info.description, nullptr)) slot.description = text;
  return slot;
}

std::string Plugin::device_name(int index) const {
  return index == 0 ? name_ : fmt::format("{}:{}", name_, index);
}

std::vector<DeviceReport> Plugin::describe_devices() const {
  std::vector<DeviceReport> reports;
  reports.reserve(slots_.size());
  for (int index = 0; const Slot& slot : slots_) {
    const bool is_gpu = (slot.info.flags & KR_DEVICE_GPU) != 0;
    reports.push_back({device_name(index++), slot.description, is_gpu});
  }
  return reports;
}

Device Plugin::open(int index) {
  check(index < std::ssize(slots_), "there is no device '{}': its plugin has {} device{}",
        device_name(index), slots_.size(), slots_.size() == 1 ? "" : "s");
  Slot& slot = slots_[index];
  if (!slot.device && slot.failure.empty()) {
    try {
      void* handle = nullptr;
      raise_if_failed(table_.open_device(index, &handle));
      slot.device =
          std::make_unique<PluginDevice>(name_, backend_id_, index, table_, slot.info, handle);
    } catch (const Error& error) {
      slot.failure = fmt::format("cannot open '{}': {}", device_name(index), error.what());
    }
  }
  if (!slot.device) throw Error(slot.failure);
  return Device(*slot.device);
}

}  // namespace keyrail
