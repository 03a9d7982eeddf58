#include <fmt/core.h>

#include "opencl_device.hpp"

namespace keyrail::opencl {
namespace {

bool is_gpu(cl_device_id device) {
  return (device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

/// The embedded profile may lack 64-bit integers.
bool is_usable(cl_device_id device) {
  return device_text(device, CL_DEVICE_OPENCL_C_VERSION) >= "OpenCL C 1.2" &&
         device_text(device, CL_DEVICE_PROFILE) == "FULL_PROFILE" &&
         device_info<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0 &&
         device_info<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
         device_info<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE) >= 64;
}

/// GPUs first.
std::vector<cl_device_id> find_devices() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0)
    throw sdk::Error(KR_ERROR, "no OpenCL driver is installed");
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, &*(devices.end() - count), nullptr),
          "clGetDeviceIDs");
  }
  std::erase_if(devices, [](cl_device_id device) { return !is_usable(device); });
  if (devices.empty()) throw sdk::Error(KR_ERROR, "no device has OpenCL 1.2 in the full profile");
  std::ranges::stable_partition(devices, is_gpu);
  return devices;
}

class Backend final : public sdk::Backend {
 public:
  explicit Backend(sdk::Host host) : devices_(find_devices()) { host.accept_options({}); }

  static std::span<const sdk::Operator> operators() { return gpu::operators(); }

  int device_count() const override { return static_cast<int>(devices_.size()); }

  sdk::DeviceInfo describe(int index) const override {
    cl_device_id device = devices_[index];
    const bool has_float64 =
        device_info<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    return {fmt::format("{}, driver {}", device_text(device, CL_DEVICE_NAME),
                        device_text(device, CL_DRIVER_VERSION)),
            is_gpu(device) ? std::uint64_t{KR_DEVICE_GPU} : 0,
            sdk::kAllDtypes & ~(has_float64 ? 0 : 1ULL << KR_FLOAT64)};
  }

  std::unique_ptr<sdk::Device> open(int index) override {
    return std::make_unique<Device>(devices_[index]);
  }

 private:
  std::vector<cl_device_id> devices_;
};

}  // namespace
}  // namespace keyrail::opencl

KEYRAIL_PLUGIN(keyrail::opencl::Backend)
