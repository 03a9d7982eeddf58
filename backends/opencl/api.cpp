#include "api.hpp"

#include <fmt/core.h>

#include <keyrail/sdk/error.hpp>

namespace keyrail::opencl {

void check(cl_int status, const char* function) {
  if (status == CL_SUCCESS) return;
  const bool is_memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                         status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
  throw sdk::Error(is_memory ? KR_OUT_OF_MEMORY : KR_ERROR,
                   fmt::format("{} failed with OpenCL status {}{}", function, status,
                               is_memory ? ": out of memory" : ""));
}

std::string device_text(cl_device_id device, cl_device_info name) {
  std::size_t size = 0;
  check(clGetDeviceInfo(device, name, 0, nullptr, &size), "clGetDeviceInfo");
  std::string text(size, '\0');
  check(clGetDeviceInfo(device, name, size, text.data(), nullptr), "clGetDeviceInfo");
  return text.substr(0, text.find('\0'));
}

}  // namespace keyrail::opencl
