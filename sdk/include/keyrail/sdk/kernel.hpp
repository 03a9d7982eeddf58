// Kernels, and typed views of what the host passes to prepare and launch them.
#pragma once

#include <keyrail/sdk/kernel.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string_view>

namespace keyrail::sdk {

/// Sizes, strides, or an `int[]` argument. Borrowed: a kernel copies what it keeps.
using Integers = std::span<const std::int64_t>;

inline std::int64_t product(Integers sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies{});
}

inline Integers sizes(const kr_primitive& primitive) {
  return {primitive.sizes, static_cast<std::size_t>(primitive.rank)};
}

inline Integers strides(const kr_primitive& primitive, int operand) {
  return {primitive.operands[operand].strides, static_cast<std::size_t>(primitive.rank)};
}

/// Whether an operand is an output that is never also an input.
inline bool is_separate_output(const kr_primitive& primitive, int slot) {
  return primitive.struct_size > offsetof(kr_primitive, separate_outputs) && slot < 64 &&
         (primitive.separate_outputs >> slot & 1) != 0;
}

inline std::span<const kr_operand> operands(const kr_primitive& primitive) {
  return {primitive.operands, static_cast<std::size_t>(primitive.operand_count)};
}

inline std::span<const kr_instruction> instructions(const kr_program& program) {
  return {program.instructions, static_cast<std::size_t>(program.count)};
}

/// A tensor of a call: its metadata, and the slot at which each launch brings its buffer.
struct Tensor {
  Integers sizes;
  Integers strides;
  kr_dtype dtype = KR_FLOAT32;
  int slot = -1;

  /// False for an optional argument that was left out.
  bool present() const { return slot >= 0; }
  int rank() const { return static_cast<int>(sizes.size()); }
  std::int64_t numel() const { return product(sizes); }
};

/// A call of a native operator. Arguments go by their position in the schema.
class Call {
 public:
  explicit Call(const kr_call& call) : call_(&call) {}

  const kr_call& raw() const { return *call_; }
  bool has(int position) const { return argument(position).kind != KR_ARGUMENT_NONE; }

  Tensor tensor(int position) const {
    return has(position) ? view(argument(position).tensor, argument(position).slot) : Tensor{};
  }
  std::int64_t integer(int position) const { return argument(position).value.integer; }
  bool flag(int position) const { return integer(position) != 0; }
  double real(int position) const { return argument(position).value.real; }
  Integers integers(int position) const { return {argument(position).integers, length(position)}; }
  std::string_view string(int position) const {
    return {argument(position).string, length(position)};
  }
  /// Where each launch brings the value of a `Scalar` argument.
  int scalar_slot(int position) const { return argument(position).slot; }

  Tensor output(int index) const {
    return view(call_->outputs[index], call_->first_output_slot + index);
  }

  /// Asks for an output to be dense with its dimensions in `order`, outermost first. The host may
  /// have fixed the layout already, so go by the strides of the tensor returned.
  Tensor output(int index, std::span<const int> order) const {
    const kr_layout& layout = call_->outputs[index];
    if (call_->free_layout != 0) {
      std::int64_t stride = 1;
      for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
        layout.strides[*dim] = stride;
        stride *= layout.sizes[*dim];
      }
    }
    return output(index);
  }

 private:
  const kr_argument& argument(int position) const { return call_->arguments[position]; }
  std::size_t length(int position) const { return static_cast<std::size_t>(integer(position)); }

  static Tensor view(const kr_layout& layout, int slot) {
    const auto rank = static_cast<std::size_t>(layout.rank);
    return {{layout.sizes, rank}, {layout.strides, rank}, layout.dtype, slot};
  }

  const kr_call* call_;
};

/// A base for the objects that a backend hands to the host, which knows them by their address.
class Handle {
 public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  virtual ~Handle() = default;
};

/// A queue of work. A backend that has more than the default one derives from these two.
class Stream : public Handle {};
class Event : public Handle {};

/// The address of a buffer, on a device whose handles are addresses.
template <class T = std::byte>
T* address(kr_buffer buffer) {
  return reinterpret_cast<T*>(static_cast<std::byte*>(buffer.handle) + buffer.offset);
}

/// One launch of a kernel. It is two pointers, so pass it by value.
class Launch {
 public:
  Launch(const kr_launch& launch, Stream* stream) : launch_(&launch), stream_(stream) {}

  const kr_launch& raw() const { return *launch_; }
  /// Null for the device's default stream.
  Stream* stream() const { return stream_; }
  kr_buffer buffer(int slot) const { return launch_->buffers[slot]; }
  kr_scalar scalar(int slot) const { return launch_->scalars[slot]; }
  kr_buffer scratch() const { return launch_->scratch; }

  /// The `address` of a slot's buffer; null for the slot of a tensor that is not present.
  template <class T = std::byte>
  T* data(int slot) const {
    return slot < 0 ? nullptr : address<T>(buffer(slot));
  }

 private:
  const kr_launch* launch_;
  Stream* stream_;
};

/// Work prepared for one set of shapes and types. The host launches it many times.
class Kernel : public Handle {
 public:
  virtual void launch(Launch launch) = 0;

  /// How much temporary device memory each launch needs. Asked once.
  virtual std::int64_t scratch_bytes() const { return 0; }
};

/// What preparing returns. Null declines, and the host takes another route.
using KernelPtr = std::unique_ptr<Kernel>;

}  // namespace keyrail::sdk
