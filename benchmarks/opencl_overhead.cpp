// What Keyrail adds to the bare OpenCL and CLBlast calls, on the same queue and buffers.
#include <clblast.h>

#include <algorithm>
#include <chrono>
#include <keyrail/core/check.hpp>
#include <keyrail/keyrail.hpp>
#include <keyrail/ops/native.hpp>

namespace kr = keyrail;

namespace {

struct Buffer {
  explicit Buffer(const kr::Tensor& tensor) {
    const kr::NativeView view = kr::native_view(tensor, kr::Access::kWrite);
    memory = static_cast<cl_mem>(view.buffer.handle);
    first = view.buffer.offset / sizeof(float);
    queue = static_cast<cl_command_queue>(view.queue);
  }

  cl_mem memory;
  cl_ulong first;
  cl_command_queue queue;
};

/// Alternates between the two, and prints the median microseconds per call of each.
void compare(std::string_view name, int calls, kr::Device device, auto ours, auto bare) {
  const auto time = [&](auto body) {
    device.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) body();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
               .count() /
           calls;
  };
  constexpr int kRounds = 41;
  std::vector<double> times[2];
  for (int round = 0; round < kRounds; ++round) {
    times[0].push_back(time(ours));
    times[1].push_back(time(bare));
  }
  for (auto& side : times) std::ranges::sort(side);
  fmt::print("{:24}{:12.2f}{:12.2f}\n", name, times[0][kRounds / 2], times[1][kRounds / 2]);
}

cl_kernel build_addition(cl_command_queue queue) {
  const char* source =
      "__kernel void add(__global float* a, ulong i, __global float* b, ulong j, __global float* "
      "c, ulong k) {"
      "  size_t n = get_global_id(0); c[k + n] = a[i + n] + b[j + n]; }";
  cl_context context = nullptr;
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  kr::check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr) == CL_SUCCESS,
            "cannot build a kernel");
  return clCreateKernel(program, "add", nullptr);
}

void compare_queuing(kr::Device device) {
  const std::size_t size = 8;
  const kr::Tensors tensors = {kr::rand(size, {}, device), kr::rand(size, {}, device),
                               kr::rand(size, {}, device)};
  const Buffer buffers[] = {Buffer(tensors[0]), Buffer(tensors[1]), Buffer(tensors[2])};
  cl_kernel kernel = build_addition(buffers[0].queue);
  compare(
      "queuing an addition", 200, device, [&] { tensors[0] + tensors[1]; },
      [&] {
        for (cl_uint i = 0; i < 3; ++i) {
          clSetKernelArg(kernel, 2 * i, sizeof(cl_mem), &buffers[i].memory);
          clSetKernelArg(kernel, 2 * i + 1, sizeof(cl_ulong), &buffers[i].first);
        }
        clEnqueueNDRangeKernel(buffers[0].queue, kernel, 1, nullptr, &size, nullptr, 0, nullptr,
                               nullptr);
      });
}

void compare_product(kr::Device device, std::int64_t n) {
  const kr::Tensor x = kr::rand({n, n}, {}, device);
  const kr::Tensor product = kr::empty_like(x);
  Buffer a(x);
  const Buffer c(product);
  const auto ours = [&] {
    x.mm(x);
    device.synchronize();
  };
  compare(fmt::format("mm of {0} by {0}", n), 1, device, ours, [&] {
    clblast::Gemm<float>(clblast::Layout::kRowMajor, clblast::Transpose::kNo,
                         clblast::Transpose::kNo, n, n, n, 1, a.memory, a.first, n, a.memory,
                         a.first, n, 0, c.memory, c.first, n, &a.queue);
    clFinish(a.queue);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const kr::Device device(argc > 1 ? argv[1] : "opencl");
  kr::check(device.backend() == "opencl", "{} is no OpenCL device", device);
  fmt::print("{:24}{:>12}{:>12}\n", "microseconds", "Keyrail", "bare");
  compare_queuing(device);
  for (const std::int64_t size : {128, 512}) compare_product(device, size);
  return 0;
} catch (const std::exception& error) {
  kr::warn(error.what());
  return 1;
}
