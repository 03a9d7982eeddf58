#include "opencl_device.hpp"

#include <fmt/core.h>

#include <cstring>

namespace keyrail::opencl {
namespace {

struct Pipeline final : gpu::Pipeline {
  cl_kernel kernel = nullptr;
};

gpu::Limits limits_of(cl_device_id id) {
  const bool is_cpu = (device_info<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  const int64_t units = device_info<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  return {device_info<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE) >= 256 ? 256 : 64,
          units * (is_cpu ? 256 : 1024)};
}

std::string build_options_for(cl_device_id id) {
  const auto config = device_info<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG);
  const bool can_round = (config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  return fmt::format("-cl-std=CL1.2 -w{}",
                     can_round ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

std::string binary_of(cl_program program) {
  std::size_t size = 0;
  check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
        "clGetProgramInfo");
  std::string binary(size, '\0');
  char* target = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof target, &target, nullptr),
        "clGetProgramInfo");
  return binary;
}

cl_mem memory_of(kr_buffer buffer) { return static_cast<cl_mem>(buffer.handle); }

}  // namespace

Device::Device(cl_device_id id)
    : gpu::Device(limits_of(id)),
      id_(id),
      context_(create("clCreateContext", clCreateContext, nullptr, 1, &id_, nullptr, nullptr)),
      queue_(create("clCreateCommandQueue", clCreateCommandQueue, context_, id_, 0)),
      build_options_(build_options_for(id)),
      cache_("opencl", device_text(id, CL_DEVICE_NAME) + device_text(id, CL_DEVICE_VERSION) +
                           device_text(id, CL_DRIVER_VERSION) + build_options_) {}

void* Device::allocate(int64_t bytes) {
  if (static_cast<cl_ulong>(bytes) > device_info<cl_ulong>(id_, CL_DEVICE_MAX_MEM_ALLOC_SIZE))
    throw std::bad_alloc();
  cl_mem memory =
      create("clCreateBuffer", clCreateBuffer, context_, CL_MEM_READ_WRITE, bytes, nullptr);
  // Drivers allocate at first use, which is too late for the host to free its cache and try again.
  const cl_int status = clEnqueueMigrateMemObjects(
      queue_, 1, &memory, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
  if (status != CL_SUCCESS) clReleaseMemObject(memory);
  check(status, "clEnqueueMigrateMemObjects");
  return memory;
}

void Device::deallocate(void* handle, int64_t /*bytes*/) noexcept {
  clReleaseMemObject(static_cast<cl_mem>(handle));
}

void Device::upload(sdk::Stream* /*stream*/, kr_buffer target, const void* source, int64_t bytes) {
  // A blocking write would wait for the whole queue, so the bytes wait in a copy instead.
  auto staged = std::make_unique_for_overwrite<char[]>(bytes);
  std::memcpy(staged.get(), source, bytes);
  cl_event done = nullptr;
  check(clEnqueueWriteBuffer(queue_, memory_of(target), CL_FALSE, target.offset, bytes,
                             staged.get(), 0, nullptr, &done),
        "clEnqueueWriteBuffer");
  const auto free_staged = [](cl_event /*event*/, cl_int /*status*/, void* data) {
    delete[] static_cast<char*>(data);
  };
  const cl_int status = clSetEventCallback(done, CL_COMPLETE, free_staged, staged.release());
  clReleaseEvent(done);
  check(status, "clSetEventCallback");
}

void Device::read(void* target, kr_buffer source, int64_t bytes) {
  check(clEnqueueReadBuffer(queue_, memory_of(source), CL_TRUE, source.offset, bytes, target, 0,
                            nullptr, nullptr),
        "clEnqueueReadBuffer");
}

void Device::finish() { check(clFinish(queue_), "clFinish"); }

cl_program Device::load_program(const std::string& binary) {
  if (binary.empty()) return nullptr;
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_program program =
      clCreateProgramWithBinary(context_, 1, &id_, &size, &bytes, nullptr, nullptr);
  if (program == nullptr ||
      clBuildProgram(program, 1, &id_, build_options_.c_str(), nullptr, nullptr) == CL_SUCCESS)
    return program;
  clReleaseProgram(program);
  return nullptr;
}

cl_program Device::build_program(const std::string& text) {
  const char* start = text.c_str();
  cl_program program =
      create("clCreateProgramWithSource", clCreateProgramWithSource, context_, 1, &start, nullptr);
  if (clBuildProgram(program, 1, &id_, build_options_.c_str(), nullptr, nullptr) == CL_SUCCESS)
    return program;
  std::string log(1 << 16, '\0');
  clGetProgramBuildInfo(program, id_, CL_PROGRAM_BUILD_LOG, log.size() - 1, log.data(), nullptr);
  clReleaseProgram(program);
  throw sdk::Error(KR_ERROR,
                   fmt::format("the OpenCL driver cannot build a kernel: {}", log.c_str()));
}

std::unique_ptr<gpu::Pipeline> Device::compile(const gpu::Source& source) {
  std::string parameters;
  for (int i = 0; i < source.buffer_count; ++i)
    parameters += fmt::format("__global char* buffer{}, ", i);
  const std::string text = fmt::format(
      "#define GROUP_SIZE {}\n{}{}typedef struct {{ uint at[{}]; }} Words;\n"
      "__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void run({}Words words) "
      "{{\n{}{}}}\n",
      limits().group_size,
#include "dialect.inc"
      , gpu::prelude(), source.word_count, parameters, source.shared, source.body);
  cl_program program = load_program(cache_.find(text));
  if (program == nullptr) {
    program = build_program(text);
    cache_.store(text, binary_of(program));
  }
  auto pipeline = std::make_unique<Pipeline>();
  pipeline->kernel = create("clCreateKernel", clCreateKernel, program, "run");
  clReleaseProgram(program);
  return pipeline;
}

void Device::dispatch(gpu::Pipeline& pipeline, int64_t groups, std::span<const gpu::Access> buffers,
                      std::span<gpu::Word> words) {
  cl_kernel kernel = static_cast<Pipeline&>(pipeline).kernel;
  const std::size_t local = limits().group_size;
  const std::size_t global = groups * local;
  const std::lock_guard lock(launch_mutex_);
  for (cl_uint i = 0; i < buffers.size(); ++i) {
    std::memcpy(&words[2UL * i], &buffers[i].buffer.offset, sizeof(int64_t));
    check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i].buffer.handle), "clSetKernelArg");
  }
  check(clSetKernelArg(kernel, buffers.size(), words.size_bytes(), words.data()), "clSetKernelArg");
  check(clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr),
        "clEnqueueNDRangeKernel");
}

}  // namespace keyrail::opencl
