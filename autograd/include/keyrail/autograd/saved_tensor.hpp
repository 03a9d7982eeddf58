#pragma once

#include <functional>
#include <keyrail/ops/tensor.hpp>

namespace keyrail::autograd {

/// While it lives, each tensor that this thread saves for backward is given to `pack`, which
/// returns what will bring it back. That may keep it elsewhere, or in less room. Only the innermost
/// counts.
class [[nodiscard]] SavedTensorHooks {
 public:
  using Unpack = std::function<Tensor()>;
  using Pack = std::function<Unpack(const Tensor&)>;

  /// Without a function, tensors are saved as usual.
  explicit SavedTensorHooks(Pack pack);
  SavedTensorHooks(const SavedTensorHooks&) = delete;
  SavedTensorHooks& operator=(const SavedTensorHooks&) = delete;
  ~SavedTensorHooks();

 private:
  friend class SavedTensor;

  Pack pack_;
  const SavedTensorHooks* outer_;
};

/// A tensor that a node keeps, without its history. One made by default is undefined.
class SavedTensor {
 public:
  enum class Fault : std::uint8_t { kNone, kReleased, kChanged };

  SavedTensor() = default;
  explicit SavedTensor(TensorImpl& tensor);
  static SavedTensor only_shape(const TensorImpl& tensor);

  Fault fault() const {
    if (!tensor_.defined()) return is_released_ ? Fault::kReleased : Fault::kNone;
    const Storage* storage = tensor_.impl().storage.get();
    return storage != nullptr && storage->version() != version_ ? Fault::kChanged : Fault::kNone;
  }

  /// Throws for a fault. `role` says what the tensor is to the node.
  [[noreturn]] void fail(std::string_view role) const;

  /// There must be no fault.
  Tensor unpack() && { return packed_ ? call_hook() : std::move(tensor_); }

  /// Null if it is undefined or packed.
  const TensorImpl* plain() const {
    return tensor_.defined() && !packed_ ? &tensor_.impl() : nullptr;
  }
  bool is_packed() const { return static_cast<bool>(packed_); }

  /// Returns what it held.
  SavedTensor release() {
    if (!packed_ && (!tensor_.defined() || !tensor_.impl().storage)) return {};
    SavedTensor held = std::exchange(*this, {});
    is_released_ = true;
    return held;
  }

 private:
  struct Packed : Counted {
    explicit Packed(SavedTensorHooks::Unpack unpack) : unpack(std::move(unpack)) {}
    void destroy() noexcept { delete this; }

    SavedTensorHooks::Unpack unpack;
  };

  Tensor call_hook() const;

  Tensor tensor_;  ///< without storage if it is packed, or only a shape
  Ref<Packed> packed_;
  std::uint64_t version_ = 0;
  bool is_released_ = false;
};

}  // namespace keyrail::autograd
