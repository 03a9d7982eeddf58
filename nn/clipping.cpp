#include <keyrail/autograd/autograd.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/optim/clipping.hpp>

namespace keyrail::optim {
namespace {

Tensors gradients_of(const std::vector<Tensor>& parameters) {
  Tensors grads;
  for (const Tensor& parameter : parameters) {
    if (Tensor grad = parameter.grad(); grad.defined() && grad.numel() > 0)
      grads.push_back(std::move(grad));
  }
  return grads;
}

}  // namespace

Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm, double norm_type) {
  check(max_norm >= 0, "clip_grad_norm_: the limit {} is not 0 or more", max_norm);
  check(norm_type > 0, "clip_grad_norm_: the order of the norm must be positive, not {}",
        norm_type);
  const NoGradGuard no_grad;
  const Tensors grads = gradients_of(parameters);
  if (grads.empty()) return zeros({});
  Tensors norms;
  for (const Tensor& grad : grads) {
    // In 16 bits a norm could overflow.
    const Tensor norm = linalg_vector_norm(grad, norm_type, {}, false, widened(grad.dtype()));
    norms.push_back(norm.to(grads[0].device()));
  }
  Tensor total = linalg_vector_norm(stack(norms), norm_type);
  const Tensor factor = (max_norm / (total + 1e-6)).clamp_max(1);
  for (const Tensor& grad : grads) grad.mul_(factor.to(grad.device()));
  return total;
}

void clip_grad_value_(const std::vector<Tensor>& parameters, double clip_value) {
  check(clip_value >= 0, "clip_grad_value_: the limit {} is not 0 or more", clip_value);
  const NoGradGuard no_grad;
  for (const Tensor& grad : gradients_of(parameters)) grad.clamp_(-clip_value, clip_value);
}

}  // namespace keyrail::optim
