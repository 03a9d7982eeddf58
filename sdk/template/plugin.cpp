// The backend's devices and their memory. <keyrail/sdk/plugin.h> has the rules for each function.
#include <algorithm>
#include <backend_stubs.hpp>
#include <cstring>

#include "reference/memory.hpp"
#include "reference/primitives.hpp"

namespace scaffold_backend {
namespace {

// Every operator is made of seven primitives. Those not listed here run on the CPU, through copies.
constexpr std::initializer_list<kr_primitive_kind> kOwnPrimitives = {KR_SCAN, KR_SORT};

class Device final : public sdk::Device {
 public:
  // The host never reads through a handle, so it may be anything that your driver gives.
  void* allocate(std::int64_t bytes) override { return reference::allocate(bytes); }
  void deallocate(void* handle, std::int64_t /*bytes*/) noexcept override {
    reference::deallocate(handle);
  }

  void upload(sdk::Stream* /*stream*/, kr_buffer target, const void* source,
              std::int64_t bytes) override {
    std::memcpy(reference::locate(target), source, bytes);
  }

  void download(sdk::Stream* /*stream*/, void* target, kr_buffer source,
                std::int64_t bytes) override {
    std::memcpy(target, reference::locate(source), bytes);
  }

  // Once kernels are queued rather than run at once, wait for them here and in `download`.
  void synchronize(sdk::Stream* /*stream*/) override {}

  sdk::KernelPtr prepare(const kr_primitive& primitive) override {
    const bool is_own = std::ranges::count(kOwnPrimitives, primitive.kind) > 0;
    return is_own ? reference::prepare_primitive(primitive) : nullptr;
  }
};

class Backend final : public sdk::Backend {
 public:
  static auto operators() { return Kernels::operators(); }
  static auto extensions() { return Kernels::extensions(); }

  // Options come from [backends.scaffold] in the configuration. Throw if there is no driver.
  explicit Backend(sdk::Host host) { host.accept_options({}); }

  int device_count() const override { return 1; }

  sdk::DeviceInfo describe(int /*index*/) const override {
    return {.description = std::string(Kernels::kBackendName) + ", simulated on the host",
            .dtypes = sdk::kAllDtypes,
            .opcodes = sdk::kAllOpcodes};
  }

  std::unique_ptr<sdk::Device> open(int /*index*/) override { return std::make_unique<Device>(); }
};

}  // namespace
}  // namespace scaffold_backend

KEYRAIL_PLUGIN(scaffold_backend::Backend)
