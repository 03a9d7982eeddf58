// How an operator's derivative is described. The generator writes these from the table; for an
// operator defined at run time, pass one to Operator::set_derivative.
#pragma once

#include <keyrail/autograd/node.hpp>
#include <keyrail/ops/boxing.hpp>

namespace keyrail::autograd {

class Backward;

struct Derivative {
  /// An argument that has a gradient, and what computing that gradient reads. Only that is saved,
  /// and only if the argument requires grad.
  struct Input {
    int position;
    std::uint32_t arguments;  ///< a mask; of the tensors among them only the metadata is kept,
    std::uint32_t values;     ///< unless they are in this mask too
    std::uint32_t results;
  };

  /// None means that the results are constants. A list of tensors must be the only one.
  Span<Input> inputs = {};
  void (*backward)(Backward& backward) = nullptr;

  /// Otherwise only the first result has a gradient.
  bool has_all_results = false;

  /// `backward` does nothing but call operators, and the same ones whenever what is saved has the
  /// same shapes and arguments. Capture then need not run it again.
  bool is_pure = false;

  /// The operator is analytic in complex arguments, and `backward` is written as for real ones. It
  /// then gets saved values as their conjugates, which makes each gradient dL/dx + i dL/dy.
  bool is_holomorphic = false;

  // What forward mode can use. Without these it differentiates `backward`, which costs more.

  /// Each element of the result depends on one of each input.
  bool is_elementwise = false;

  /// Masks. The result is linear in each of `factors`, plus a part that is linear in all of
  /// `terms`.
  std::uint32_t terms = 0;
  std::uint32_t factors = 0;

  // Set by add_backend_derivative.
  KeySet backend = {};
  const Derivative* next = nullptr;
};

/// Puts `derivative`, which must live as long as the process, ahead of the operator's own for
/// tensors on one backend.
void add_backend_derivative(const Operator& op, Key backend, Derivative& derivative);

/// The derivative for a call with these keys, or null.
inline const Derivative* derivative_for(const Operator& op, KeySet keys = {}) {
  const Derivative* derivative = op.derivative();
  while (derivative != nullptr && !(derivative->backend - keys).empty())
    derivative = derivative->next;
  return derivative;
}

/// The same for `call`, or for its arguments and the operator `op`. No plugin gets complex numbers.
const Derivative* derivative_for(const Operator& op, const Call& call);

/// What a derivative's formulas read and write. `input` counts in Derivative::inputs.
class Backward {
 public:
  /// The call that is differentiated. A result's position is ~index.
  class Source {
   public:
    virtual const Derivative& derivative() const = 0;
    virtual IntList input_sizes(int input) const = 0;
    virtual const Arg& arg(int position) const = 0;
    virtual Tensor tensor(int position, bool with_history) = 0;
    virtual Tensors tensors(int position, bool with_history) = 0;

   protected:
    ~Source() = default;
  };

  Backward(Source& source, const Step& step, bool conjugates)
      : source_(source), step_(step), conjugates_(conjugates) {}

  const Derivative& derivative() const { return source_.derivative(); }
  TensorList grads() const { return step_.grads; }
  bool is_recorded() const { return step_.is_recorded; }

  /// Whether any of `count` inputs from `input` on needs its gradient.
  bool needs(int input, int count = 1) const {
    return count > 0 && (step_.wanted[input] || needs(input + 1, count - 1));
  }
  IntList input_sizes(int input) const { return source_.input_sizes(input); }

  /// Saved arguments by position. These throw if a tensor has been changed or freed since.
  const Arg& arg(int position) const { return source_.arg(position); }
  Scalar scalar(int position) const {
    return conjugates_ ? arg(position).scalar().conj() : arg(position).scalar();
  }
  Tensor tensor(int position) const;
  Tensors tensors(int position) const { return source_.tensors(position, is_recorded()); }
  Tensor result(int index) const { return tensor(~index); }

  void give(int input, Tensor grad) const { step_.input_grads[input] = std::move(grad); }
  void give(int input, Tensors grads) const {
    for (Tensor& grad : grads) give(input++, std::move(grad));
  }
  template <class... T>
  void give(int input, std::tuple<T...> grads) const {
    std::apply([&](T&... grad) { (give(input++, std::move(grad)), ...); }, grads);
  }

 private:
  Source& source_;
  const Step& step_;
  bool conjugates_;
};

}  // namespace keyrail::autograd
