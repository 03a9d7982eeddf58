#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/detours.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/dispatcher/schema.hpp>

namespace keyrail {
namespace {

void write_back(const TensorHandle& target, const TensorHandle& result, bool may_resize) {
  check<TypeError>(can_cast(result.dtype(), target.dtype()), "cannot write {} to a tensor of {}",
                   result.dtype(), target.dtype());
  check(result.device() == target.device() || result.dim() == 0,
        "the tensors must be on one device, but are on {} and {}", result.device(),
        target.device());
  if (result.sizes() != target.sizes()) {
    check(may_resize && target.numel() == 0, "cannot write the shape {} to a tensor of shape {}",
          result.sizes(), target.sizes());
    target.impl().assign_elements(*TensorImpl::allocate(
        result.sizes(), contiguous_strides(result.sizes()), target.dtype(), target.device()));
  }
  static const Operator& copy = find_operator("copy_");
  Results none;
  copy.call({target, result, false}, none);
}

}  // namespace

// A view of a decomposition's own temporary is a new tensor to the caller.
void run_decomposition(const Call& call) {
  call.op.definition().decompose(call);
  for (const TensorHandle& result : call.results) {
    if (!result.defined()) continue;
    TensorImpl& tensor = result.impl();
    if (tensor.is_untracked_view && tensor.is_unique() && tensor.storage->is_private())
      tensor.is_untracked_view = false;
  }
}

void run_functional_form(const Call& call, Span<Arg> inputs) {
  const Definition& definition = call.op.definition();
  const bool is_out = definition.form == Definition::Form::kOut;
  Results results;
  definition.functional->call(inputs.drop_last(is_out ? std::popcount(definition.written) : 0),
                              results);
  const TensorHandle* result = results.begin();
  for_each_bit(definition.written,
               [&](int i) { write_back(call.args[i].tensor(), *result++, is_out); });
}

void run_on_copies(const Call& call, std::uint32_t mask, Device device) {
  Args args = call.args;
  TensorHandle copies[kMaxArguments];
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (!args[i].is_tensor()) continue;
    if ((mask >> i & 1) == 0 && args[i].tensor().device() == device) continue;
    copies[i] = copy_on(args[i].tensor(), device);
    args[i] = copies[i];
  }
  Call{call.op, args, call.results, call.keys}.redispatch();
}

TensorHandle copy_on(const TensorHandle& tensor, Device device) {
  static const Operator& to_copy = find_operator("_to_copy");
  Results results;
  to_copy.call({tensor, std::nullopt, device}, results);
  return results[0];
}

}  // namespace keyrail
