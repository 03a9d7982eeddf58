#pragma once

#include <keyrail/autograd/derivative.hpp>

namespace keyrail::autograd {

/// The node of every operator: its Derivative says what to save and what to compute.
class OperatorNode final : public Node, Backward::Source {
 public:
  /// Before the call runs. Null if no input that has a derivative requires grad.
  static Ref<OperatorNode> record(const Call& call, const Derivative& derivative);

  OperatorNode(const Operator& op, const Derivative& derivative)
      : op_(op), derivative_(derivative) {}

  /// After it has run, for each result in turn.
  void add_result(TensorImpl& result);
  bool has_gradient(std::size_t result) const {
    return is_inexact(outputs[result].dtype) && (result == 0 || derivative_.has_all_results);
  }

  std::string_view name() const override { return op_.name(); }
  void apply(const Step& step) override;
  void release_saved() override;
  bool sign(Signature& signature) const override;

 private:
  struct Saved {
    SavedTensor tensor;
    int position;  ///< of its argument, or ~index for a result
    int edge;      ///< the one that leads to its history, or -1
  };

  const Derivative& derivative() const override { return derivative_; }
  IntList input_sizes(int input) const override;
  const Arg& arg(int position) const override;
  Tensor tensor(int position, bool with_history) override;
  Tensors tensors(int position, bool with_history) override;

  void save_arguments(const Call& call, std::uint32_t arguments, std::uint32_t values);
  void save_tensors(const Call& call, int position, bool by_value);
  Tensor restore(const Saved& saved, bool with_history);

  const Operator& op_;
  const Derivative& derivative_;
  std::uint32_t results_to_save_ = 0;
  SmallVector<Saved, 2> saved_;
  Args args_;          ///< but for the tensors
  Dims list_storage_;  ///< what the lists and strings in `args_` point to
};

}  // namespace keyrail::autograd
