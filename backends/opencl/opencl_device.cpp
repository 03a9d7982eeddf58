#include "opencl_device.hpp"

#include <fmt/core.h>

#include <cstring>

#include "plan.hpp"

namespace keyrail::opencl {
namespace {

/// A driver may hold commands back until it is told to start them.
constexpr int kCommandsPerFlush = 128;

constexpr int64_t kMostStagedBytes = 64 << 20;

/// Per dimension. Some drivers count its threads in 32 bits.
constexpr int64_t kMostGroups = 1 << 16;

struct Pipeline final : gpu::Pipeline {
  cl_kernel kernel = nullptr;
  bool spills = false;  ///< its words are too many for an argument, and go in a buffer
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
  OwnedMemory memory(
      create("clCreateBuffer", clCreateBuffer, context_, CL_MEM_READ_WRITE, bytes, nullptr));
  // Drivers allocate at first use, which is too late for the host to free its cache and try again.
  cl_mem handle = memory.get();
  const cl_int status = clEnqueueMigrateMemObjects(
      queue_, 1, &handle, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
  if (status == CL_OUT_OF_RESOURCES) throw std::bad_alloc();
  check(status, "clEnqueueMigrateMemObjects");
  return memory.release();
}

void Device::deallocate(void* handle, int64_t /*bytes*/) noexcept {
  clReleaseMemObject(static_cast<cl_mem>(handle));
}

// A blocking write waits for the whole queue, so up to a bound the bytes wait in copies instead.
void Device::upload(sdk::Stream* /*stream*/, kr_buffer target, const void* source, int64_t bytes) {
  const auto write = [&](cl_bool blocks, const void* from, cl_event* done) {
    check(clEnqueueWriteBuffer(queue_, memory_of(target), blocks, target.offset, bytes, from, 0,
                               nullptr, done),
          "clEnqueueWriteBuffer");
  };
  if (staged_bytes_ + bytes > kMostStagedBytes) return write(CL_TRUE, source, nullptr);

  struct Staged {
    Staged(std::string_view bytes, std::atomic<int64_t>& total) : bytes(bytes), total(total) {
      total += std::ssize(bytes);
    }
    ~Staged() { total -= std::ssize(bytes); }

    std::string bytes;
    std::atomic<int64_t>& total;
  };
  auto staged = std::make_unique<Staged>(std::string_view(static_cast<const char*>(source), bytes),
                                         staged_bytes_);
  drain_.arm();
  cl_event done = nullptr;
  write(CL_FALSE, staged->bytes.data(), &done);
  const auto free_staged = [](cl_event /*event*/, cl_int /*status*/, void* data) {
    delete static_cast<Staged*>(data);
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
  auto pipeline = std::make_unique<Pipeline>();
  pipeline->spills = source.buffer_count * sizeof(cl_mem) + source.word_count * sizeof(gpu::Word) >
                     device_info<std::size_t>(id_, CL_DEVICE_MAX_PARAMETER_SIZE);
  parameters += pipeline->spills ? "__global const Words* spilled" : "Words words";
  const std::string text = fmt::format(
      "#define GROUP_SIZE {}\n#define SPILLS {:d}\n{}{}typedef struct {{ uint at[{}]; }} Words;\n"
      "__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void run({}) {{\n{}{}}}\n",
      limits().group_size, pipeline->spills,
#include "dialect.inc"
      , gpu::prelude(), source.word_count, parameters, source.shared, source.body);
  cl_program program = load_program(cache_.find(text));
  if (program == nullptr) {
    program = build_program(text);
    cache_.store(text, binary_of(program));
  }
  pipeline->kernel = create("clCreateKernel", clCreateKernel, program, "run");
  clReleaseProgram(program);
  return pipeline;
}

void Device::dispatch(gpu::Pipeline& pipeline, int64_t groups, std::span<const gpu::Access> buffers,
                      std::span<gpu::Word> words) {
  const auto& compiled = static_cast<const Pipeline&>(pipeline);
  const auto set = [&](std::size_t index, std::size_t bytes, const void* value) {
    check(clSetKernelArg(compiled.kernel, index, bytes, value), "clSetKernelArg");
  };
  const int64_t rows = gpu::divide_up(groups, kMostGroups);
  const std::size_t local[] = {static_cast<std::size_t>(limits().group_size), 1};
  const std::size_t global[] = {gpu::divide_up(groups, rows) * local[0],
                                static_cast<std::size_t>(rows)};

  drain_.arm();
  const std::lock_guard lock(launch_mutex_);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    std::memcpy(&words[2 * i], &buffers[i].buffer.offset, sizeof(int64_t));
    set(i, sizeof(cl_mem), &buffers[i].buffer.handle);
  }
  OwnedMemory spilled;
  if (compiled.spills) {
    cl_mem memory =
        create("clCreateBuffer", clCreateBuffer, context_, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
               words.size_bytes(), words.data());
    spilled.reset(memory);
    set(buffers.size(), sizeof(cl_mem), &memory);
  } else {
    set(buffers.size(), words.size_bytes(), words.data());
  }
  check(clEnqueueNDRangeKernel(queue_, compiled.kernel, 2, nullptr, global, local, 0, nullptr,
                               nullptr),
        "clEnqueueNDRangeKernel");
  if (++commands_ % kCommandsPerFlush == 0) check(clFlush(queue_), "clFlush");
}

}  // namespace keyrail::opencl
