// Operators with native kernels, which would be far slower as their decompositions.
#include <algorithm>
#include <keyrail/dispatcher/lowering.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/ops/operators.hpp>
#include <keyrail/ops/ops.hpp>

#include "batching/rules.hpp"

namespace keyrail::autograd {
namespace {

/// An operator whose results, and the arguments in a mask, have independent rows along dimension 0.
struct Rows {
  const Operator* op;
  std::uint32_t arguments;
  int sizes = -1;  ///< an argument that gives the shape of the result
  int dim = -1;    ///< one that names a dimension, which may be the first
};

constexpr Rows kRows[] = {
    {&op::_convolution_forward, 0b1},
    {&op::_convolution_backward_input, 0b1, 2},
    {&op::_max_pool_forward, 0b1},
    {&op::_max_pool_backward, 0b11, 2},
    {&op::_group_norm_forward, 0b1},
    {&op::_attention_forward, 0b111},
    {&op::_attention_backward, 0b1101111},
    {&op::_layer_norm_forward, 0b1},
    {&op::_softmax, 0b1, -1, 1},
    {&op::_log_softmax, 0b1, -1, 1},
    {&op::_softmax_backward_data, 0b11, -1, 2},
    {&op::_log_softmax_backward_data, 0b11, -1, 2},
};

bool fits(const Rows& rows, const Call& call) {
  const bool takes_any_rank = rows.dim >= 0 || rows.op == &op::_layer_norm_forward;
  const TensorHandle& first = call.args[0].tensor();
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    if (!call.args[i].is_tensor()) continue;
    const TensorHandle& tensor = call.args[i].tensor();
    if ((rows.arguments >> i & 1) == 0) {
      // An attention mask may have rows of its own.
      if (!axes_of(tensor.impl()).empty() || rows.arguments > 0b11) return false;
    } else if (tensor.dim() < (takes_any_rank ? 1 : 3) || tensor.size(0) != first.size(0)) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool try_larger_batch(const Call& call, Span<Axis> axes) {
  const Rows* rows = std::ranges::find(kRows, &call.op, &Rows::op);
  if (rows == std::end(kRows) || !fits(*rows, call)) return false;
  const ExcludeKey plain[] = {ExcludeKey(Key::kAutograd), ExcludeKey(Key::kBatch)};
  // Those that take any rank just get the leading dimensions.
  const bool merges = rows->dim < 0 && rows->op != &op::_layer_norm_forward;
  const int64_t added = std::ssize(axes);
  Dims leading;
  ConvertedArgs all(call.args, [&](const TensorImpl& tensor, std::size_t position) {
    if ((rows->arguments >> position & 1) == 0) return Tensor(tensor.alias());
    const Tensor examples = examples_of(tensor, axes);
    leading = examples.sizes().first(added + 1);
    return merges ? examples.flatten(0, added) : examples;
  });
  Dims sizes;
  if (rows->sizes >= 0) {
    sizes = call.args[rows->sizes].ints();
    if (sizes.empty() || sizes[0] != leading.back()) return false;
    sizes[0] = element_count(leading);
    all.args[rows->sizes] = IntList(sizes);
  }
  if (rows->dim >= 0)
    all.args[rows->dim] =
        wrap_dim(call.args[rows->dim].integer(), call.args[0].tensor().dim()) + added;
  Results results;
  Call{call.op, all.args, results, call.keys}.redispatch();
  for (TensorHandle& handle : results) {
    Tensor result(std::move(handle));
    if (merges) result = result.view(join(leading, result.sizes().drop_first(1)));
    call.results.push_back(as_batch(result.impl(), axes));
  }
  return true;
}

void run_library_on_batch(const Call& call, Span<Axis> axes) {
  const ExcludeKey plain[] = {ExcludeKey(Key::kAutograd), ExcludeKey(Key::kBatch)};
  Lowering one_example(call.op, call.args, call.args[0].tensor().device());
  call.op.definition().lower(one_example);  // or a batch of vectors could pass for a matrix
  ConvertedArgs all(call.args, [&](const TensorImpl& tensor, std::size_t /*position*/) {
    return examples_of(tensor, axes);
  });
  Dims dims;
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    if (call.op.schema().parameters[i].name != "dim") continue;
    for (const int64_t dim : call.args[i].ints())
      dims.push_back(dim < 0 ? dim : dim + std::ssize(axes));
    all.args[i] = IntList(dims);
  }
  Results results;
  Call{call.op, all.args, results, call.keys}.redispatch();
  for (const TensorHandle& result : results) call.results.push_back(as_batch(result.impl(), axes));
}

}  // namespace keyrail::autograd
