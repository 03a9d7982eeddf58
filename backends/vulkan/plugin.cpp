#include "vulkan_device.hpp"

namespace keyrail::vulkan {
namespace {

std::optional<int> group_size_in(sdk::Host host) {
  host.accept_options({"group_size"});
  const std::string size(host.option("group_size").value_or("auto"));
  if (size == "auto") return std::nullopt;
  if (size == "64" || size == "256") return std::stoi(size);
  throw sdk::Error(KR_VALUE_ERROR, "group_size must be auto, 64 or 256, not '" + size + "'");
}

class Backend final : public sdk::Backend {
 public:
  static constexpr bool kTakesPlans = true;

  explicit Backend(sdk::Host host) : group_size_(group_size_in(host)), adapters_(find_adapters()) {}

  static std::span<const sdk::Operator> operators() { return gpu::operators(); }

  int device_count() const override { return static_cast<int>(adapters_.size()); }

  // Vulkan has no float64 exp, log or sin, and promises only float32's precision for the rest.
  sdk::DeviceInfo describe(int index) const override {
    const Adapter& adapter = adapters_[index];
    return {adapter.description(), adapter.is_gpu() ? std::uint64_t{KR_DEVICE_GPU} : 0,
            sdk::kAllDtypes & ~(1ULL << KR_FLOAT64)};
  }

  std::unique_ptr<sdk::Device> open(int index) override {
    return std::make_unique<Device>(adapters_[index], group_size_);
  }

 private:
  std::optional<int> group_size_;
  std::vector<Adapter> adapters_;
};

}  // namespace
}  // namespace keyrail::vulkan

KEYRAIL_PLUGIN(keyrail::vulkan::Backend)
