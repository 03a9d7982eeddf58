#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/saved_tensor.hpp>
#include <keyrail/core/check.hpp>

#include "forward/tangents.hpp"

namespace keyrail::autograd {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local const SavedTensorHooks* innermost =
    nullptr;

/// What a hook does is no part of any derivative.
struct Undifferentiated {
  NoGradGuard no_grad;
  WithinLevel no_tangents{nullptr};
};

}  // namespace

SavedTensorHooks::SavedTensorHooks(Pack pack)
    : pack_(std::move(pack)), outer_(std::exchange(innermost, this)) {}

SavedTensorHooks::~SavedTensorHooks() { innermost = outer_; }

SavedTensor::SavedTensor(TensorImpl& tensor)
    : tensor_(tensor.alias()), version_(tensor.storage->version()) {
  if (innermost != nullptr && innermost->pack_) [[unlikely]] {
    const Undifferentiated scope;
    packed_ = make_ref<Packed>(innermost->pack_(tensor_));
    check(static_cast<bool>(packed_->unpack), "a hook for saved tensors returned no function");
    tensor_ = only_shape(tensor).tensor_;
  }
  if (has_levels()) share_tangents(tensor, tensor_.impl());
}

SavedTensor SavedTensor::only_shape(const TensorImpl& tensor) {
  SavedTensor saved;
  saved.tensor_ = Tensor(make_ref<TensorImpl>(tensor, tensor.numel, tensor.dtype, tensor.device));
  return saved;
}

void SavedTensor::fail(std::string_view role) const {
  check<Error>(fault() != Fault::kReleased,
               "an earlier backward pass has freed the saved tensors; give that one retain_graph");
  keyrail::fail<Error>("{} ({}{}) was changed in place after it was saved for the gradient", role,
                       tensor_.dtype(), tensor_.sizes());
}

Tensor SavedTensor::call_hook() const {
  const Undifferentiated scope;
  Tensor tensor = packed_->unpack();
  check(tensor.defined() && tensor.sizes() == tensor_.sizes() &&
            tensor.dtype() == tensor_.dtype() && tensor.device() == tensor_.device(),
        "a hook for saved tensors was given {}{} on {}, and has brought back something else",
        tensor_.dtype(), tensor_.sizes(), tensor_.device());
  tensor = tensor.detach();
  tensor.impl().tangents = tensor_.impl().tangents;
  return tensor;
}

}  // namespace keyrail::autograd
