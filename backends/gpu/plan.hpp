#pragma once

#include <fmt/core.h>

#include <functional>

#include "device.hpp"

namespace keyrail::gpu {

using Dims = std::vector<int64_t>;

/// A software renderer silently ends a thread after 65,535 rounds of all its loops together, and a
/// display's watchdog ends long kernels too. No thread loops more than this; passes do the rest.
inline constexpr int64_t kLongestLoop = 4096;

inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// Strided elements in one of a launch's buffers or in its scratch memory.
struct Operand {
  int64_t extent(const Dims& sizes) const;
  kr_buffer locate(sdk::Launch launch) const;

  kr_role role;
  kr_dtype dtype;
  Dims strides;
  int slot = -1;  ///< negative for scratch memory
  int64_t scratch_offset = 0;
};

/// An iteration space with its operands.
struct Space {
  Space(Dims sizes, std::vector<Operand> operands)
      : sizes(std::move(sizes)), operands(std::move(operands)) {}
  explicit Space(const kr_primitive& primitive);

  int rank() const { return static_cast<int>(sizes.size()); }
  int64_t count(int begin, int end) const {
    return sdk::product(std::span(sizes).subspan(begin, end - begin));
  }

  /// Whether a position or an offset may not fit in 31 bits.
  bool is_wide() const;

  Dims sizes;
  std::vector<Operand> operands;
};

Dims dense_strides(const Dims& sizes);

/// A kernel, as the steps that each launch queues.
class Plan final : public sdk::Kernel {
 public:
  /// `work` is about how many elements or multiplications it takes.
  Plan(sdk::Device& device, const char* operator_name, int64_t work)
      : device_(static_cast<Device&>(device)), operator_name_(operator_name), work_(work) {}

  Device& device() const { return device_; }
  const char* operator_name() const { return operator_name_; }

  /// A launch then costs more than its arithmetic, so layouts and dtypes share kernels where they
  /// can.
  bool is_small() const { return work_ < 8192; }

  /// Room for `count` elements, which lasts for one launch.
  Operand add_scratch(kr_dtype dtype, int64_t count, Dims strides);
  void add_step(std::function<void(sdk::Launch)> step) { steps_.push_back(std::move(step)); }

  void launch(sdk::Launch launch) override {
    for (const auto& step : steps_) step(launch);
  }
  int64_t scratch_bytes() const override { return scratch_bytes_; }

 private:
  Device& device_;
  const char* operator_name_;
  int64_t work_;
  std::vector<std::function<void(sdk::Launch)>> steps_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace keyrail::gpu
