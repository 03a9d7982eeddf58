#include "vulkan_device.hpp"

namespace keyrail::vulkan {
namespace {

class Backend final : public sdk::Backend {
 public:
  explicit Backend(sdk::Host host) : adapters_(find_adapters()) { host.accept_options({}); }

  static std::span<const sdk::Operator> operators() { return gpu::operators(); }

  int device_count() const override { return static_cast<int>(adapters_.size()); }

  // Vulkan has no float64 exp, log or sin, and promises only float32's precision for the rest.
  sdk::DeviceInfo describe(int index) const override {
    const Adapter& adapter = adapters_[index];
    return {adapter.description(), adapter.is_gpu() ? std::uint64_t{KR_DEVICE_GPU} : 0,
            sdk::kAllDtypes & ~(1ULL << KR_FLOAT64)};
  }

  std::unique_ptr<sdk::Device> open(int index) override {
    return std::make_unique<Device>(adapters_[index]);
  }

 private:
  std::vector<Adapter> adapters_;
};

}  // namespace
}  // namespace keyrail::vulkan

KEYRAIL_PLUGIN(keyrail::vulkan::Backend)
