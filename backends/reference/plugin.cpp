// The reference backend: the primitives and nothing else, written to be read, not to be fast.
#include <cstring>
#include <keyrail/sdk/backend.hpp>

#include "memory.hpp"
#include "primitives.hpp"

namespace reference {
namespace {

namespace sdk = keyrail::sdk;

class Device final : public sdk::Device {
 public:
  void* allocate(std::int64_t bytes) override { return reference::allocate(bytes); }
  void deallocate(void* handle, std::int64_t /*bytes*/) noexcept override {
    reference::deallocate(handle);
  }

  void upload(sdk::Stream* /*stream*/, kr_buffer target, const void* source,
              std::int64_t bytes) override {
    std::memcpy(locate(target), source, bytes);
  }

  void download(sdk::Stream* /*stream*/, void* target, kr_buffer source,
                std::int64_t bytes) override {
    std::memcpy(target, locate(source), bytes);
  }

  void synchronize(sdk::Stream* /*stream*/) override {}  // every call finishes before it returns

  void* expose(sdk::Stream* /*stream*/, kr_buffer& buffer) override {
    buffer = {locate(buffer), 0};
    return nullptr;
  }

  sdk::KernelPtr prepare(const kr_primitive& primitive) override {
    return prepare_primitive(primitive);
  }
};

class Backend final : public sdk::Backend {
 public:
  explicit Backend(sdk::Host host) { host.accept_options({}); }

  int device_count() const override { return 1; }
  sdk::DeviceInfo describe(int /*index*/) const override {
    return {"plain loops, for checking other backends"};
  }
  std::unique_ptr<sdk::Device> open(int /*index*/) override { return std::make_unique<Device>(); }
};

}  // namespace
}  // namespace reference

KEYRAIL_PLUGIN(reference::Backend)
