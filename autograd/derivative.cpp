#include <algorithm>
#include <keyrail/autograd/derivative.hpp>
#include <keyrail/ops/functions.hpp>
#include <mutex>

namespace keyrail::autograd {

void add_backend_derivative(const Operator& op, Key backend, Derivative& derivative) {
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  derivative.backend = backend;
  derivative.next = op.derivative();
  op.set_derivative(&derivative);
}

const Derivative* derivative_for(const Operator& op, const Call& call) {
  const Derivative* derivative = derivative_for(op, call.keys);
  if (derivative == nullptr || derivative->backend.empty()) return derivative;
  const auto is_complex = [](const Arg& arg) {
    return arg.kind() == Arg::Kind::kComplex || std::ranges::any_of(arg.tensors(), [](auto& x) {
             return x.defined() && x.is_complex();
           });
  };
  return std::ranges::any_of(call.args, is_complex) ? derivative_for(op) : derivative;
}

Tensor Backward::tensor(int position) const {
  Tensor saved = source_.tensor(position, is_recorded());
  if (!conjugates_ || !saved.defined() || !saved.is_complex() || !saved.impl().storage)
    return saved;
  const auto reads_values = [&](const Derivative::Input& input) {
    return position < 0 || (input.values >> position & 1) != 0;
  };
  return std::ranges::any_of(derivative().inputs, reads_values) ? conj_physical(saved) : saved;
}

}  // namespace keyrail::autograd
