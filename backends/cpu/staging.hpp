// Carving up a kernel's scratch memory, and keeping copies of tensors there in another layout.
#pragma once

#include <optional>
#include <utility>

#include "primitives/map.hpp"

namespace keyrail::cpu {

/// A stretch of scratch memory.
struct Region {
  int64_t offset = 0;

  template <class T = std::byte>
  T* in(sdk::Launch launch) const {
    return pointer_at<T>(cursor_at(launch.scratch()) + offset);
  }
};

/// A kernel that reserves its scratch memory piece by piece while it is constructed.
class ScratchKernel : public sdk::Kernel {
 public:
  int64_t scratch_bytes() const final { return bytes_; }

  Region reserve(int64_t bytes) {
    return {std::exchange(bytes_, bytes_ + round_up(bytes, kCacheLine))};
  }

 private:
  int64_t bytes_ = 0;
};

/// Strides of dimensions of size 1 do not count.
bool has_strides(const sdk::Tensor& tensor, sdk::Integers strides);

/// A tensor as a loop wants it: the tensor itself if it will do, else a copy in scratch memory.
class Staged {
 public:
  /// Stands for the buffer at `slot` as it is; -1 stands for none.
  explicit Staged(int slot = -1) : slot_(slot) {}

  /// `tensor` with these dense `strides` and this type, to be read or written as `role` says.
  Staged(ScratchKernel& kernel, const sdk::Tensor& tensor, kr_role role, sdk::Integers strides,
         kr_dtype dtype);

  /// Where the loop finds it, or null for an absent tensor.
  template <class T = float>
  T* data(sdk::Launch launch) const {
    return copy_ ? region_.in<T>(launch) : launch.data<T>(slot_);
  }

  /// `data`, after bringing an input there.
  template <class T = float>
  const T* read(sdk::Launch launch) const {
    if (copy_) copy_->run_copy(launch.data(slot_), region_.in(launch));
    return data<T>(launch);
  }

  /// Delivers an output that was written to `data`.
  void write_back(sdk::Launch launch) const {
    if (copy_) copy_->run_copy(region_.in(launch), launch.data(slot_));
  }

 private:
  int slot_;
  Region region_;
  std::optional<Map> copy_;
};

}  // namespace keyrail::cpu
