// Errors and queries of the OpenCL API.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>

namespace keyrail::opencl {

/// Throws unless `status` is CL_SUCCESS.
void check(cl_int status, const char* function);

/// Calls a function that returns an object, and its status through its last parameter.
template <class Create, class... Args>
auto create(const char* function, Create make, Args... args) {
  cl_int status = CL_SUCCESS;
  const auto object = make(args..., &status);
  check(status, function);
  return object;
}

struct ReleaseMemory {
  void operator()(cl_mem memory) const { clReleaseMemObject(memory); }
};

/// The driver keeps it for as long as queued work needs it.
using OwnedMemory = std::unique_ptr<std::remove_pointer_t<cl_mem>, ReleaseMemory>;

template <class T>
T device_info(cl_device_id device, cl_device_info name) {
  T value{};
  check(clGetDeviceInfo(device, name, sizeof value, &value, nullptr), "clGetDeviceInfo");
  return value;
}

std::string device_text(cl_device_id device, cl_device_info name);

}  // namespace keyrail::opencl
