#include "operator_node.hpp"

#include <algorithm>
#include <keyrail/autograd/pass_cache.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/ops/functions.hpp>

namespace keyrail::autograd {
namespace {

std::size_t words_for(const Arg& arg) {
  return (arg.bytes().size() + sizeof(int64_t) - 1) / sizeof(int64_t);
}

/// A copy of `arg` that borrows from `storage`, which has room for it.
Arg keep(const Arg& arg, Dims& storage) {
  if (!arg.is_sequence()) return arg;
  int64_t* words = storage.end();
  storage.resize(storage.size() + words_for(arg));
  std::ranges::copy(arg.bytes(), reinterpret_cast<char*>(words));
  return arg.borrowing(words);
}

bool is_overwritten(const Call& call, const TensorImpl& tensor) {
  return call.op.definition().written != 0 &&
         call.args[0].tensor().impl().storage.get() == tensor.storage.get();
}

}  // namespace

Ref<OperatorNode> OperatorNode::record(const Call& call, const Derivative& derivative) {
  auto node = make_ref<OperatorNode>(call.op, derivative);
  bool is_needed = false;
  std::uint32_t arguments = 0;
  std::uint32_t values = 0;
  for (const Derivative::Input& input : derivative.inputs) {
    const Arg& arg = call.args[input.position];
    if (arg.is_none()) node->edges.push_back({});
    for (const TensorHandle& tensor : arg.tensors()) {
      node->edges.push_back(edge_of(tensor.impl()));
      if (!node->edges.back().node) continue;
      is_needed = true;
      arguments |= input.arguments;
      values |= input.values;
      node->results_to_save_ |= input.results;
    }
  }
  if (!is_needed) return {};
  node->save_arguments(call, arguments, values);
  return node;
}

void OperatorNode::save_arguments(const Call& call, std::uint32_t arguments, std::uint32_t values) {
  std::size_t words = 0;
  for_each_bit(arguments, [&](int i) { words += words_for(call.args[i]); });
  list_storage_.reserve(words);
  for_each_bit(arguments, [&](int i) {
    if (!call.args[i].tensors().empty()) return save_tensors(call, i, (values >> i & 1) != 0);
    args_.resize(i);
    args_.push_back(keep(call.args[i], list_storage_));
  });
}

void OperatorNode::save_tensors(const Call& call, int position, bool by_value) {
  int edge = -1;
  for (std::size_t i = 0; i < derivative_.inputs.size(); ++i) {
    if (derivative_.inputs[i].position == position) edge = static_cast<int>(i);
  }
  for (const TensorHandle& handle : call.args[position].tensors()) {
    if (!handle.defined()) {
      saved_.push_back({{}, Saved::kGap, position, -1});
      continue;
    }
    const TensorImpl& tensor = handle.impl();
    if (!by_value) {
      saved_.push_back(
          {Tensor(make_ref<TensorImpl>(tensor, tensor.numel, tensor.dtype, tensor.device)), 0,
           position, -1});
      continue;
    }
    Tensor value(tensor.alias());
    if (is_overwritten(call, tensor)) value = value.clone();
    const std::uint64_t version = value.impl().storage->version();
    saved_.push_back({std::move(value), version, position, edge >= 0 ? edge++ : -1});
  }
}

void OperatorNode::add_result(const TensorImpl& result) {
  const int index = static_cast<int>(outputs.size());
  add_output(result);
  if (index < 32 && (results_to_save_ >> index & 1) != 0) {
    saved_.push_back({Tensor(result.alias()), result.storage->version(), ~index, -1});
  }
}

void OperatorNode::apply(const Step& step) {
  Backward backward(*this, step);
  derivative_.backward(backward);
}

void OperatorNode::release_saved() {
  for (Saved& saved : saved_) {
    if (saved.tensor.defined() && saved.tensor.impl().storage) saved.tensor = {};
  }
}

bool OperatorNode::sign(Signature& signature) const {
  signature.add(&derivative_);
  signature.add(std::ssize(args_) << 32 | std::ssize(saved_));
  for (const Arg& arg : args_) {
    signature.add(static_cast<int64_t>(arg.kind()) | std::ssize(arg.bytes()) << 8);
    if (!arg.is_sequence() && !arg.is_none()) signature.add(arg.integer());
  }
  signature.words.append(list_storage_);
  for (const Saved& saved : saved_) {
    signature.add(int64_t{saved.position} * 2 + int64_t{saved.tensor.defined()});
    if (saved.version == Saved::kGap) continue;
    if (!saved.tensor.defined()) return false;
    const TensorImpl& tensor = saved.tensor.impl();
    if (tensor.storage) {
      if (tensor.storage->version() != saved.version) return false;
      signature.add_input(tensor);
    } else {
      signature.add(nullptr);
      signature.add(tensor);
      signature.add(static_cast<int64_t>(tensor.dtype));
      signature.add(&tensor.device.impl());
    }
  }
  return derivative_.is_pure;
}

Tensor OperatorNode::restore(const Saved& saved, bool with_history) {
  if (saved.version == Saved::kGap) return {};
  check<Error>(saved.tensor.defined(),
               "an earlier backward pass has freed the saved tensors; give that one retain_graph");
  const TensorImpl& tensor = saved.tensor.impl();
  if (tensor.storage && tensor.storage->version() != saved.version) {
    fail<Error>("{} ({}{}) was changed in place after it was saved for the gradient",
                saved.position < 0
                    ? "its result"
                    : fmt::format("'{}'", op_.schema().parameters[saved.position].name),
                tensor.dtype, tensor.sizes);
  }
  if (!with_history) return saved.tensor;
  Edge edge;
  if (saved.edge >= 0) edge = edges[saved.edge];
  if (saved.position < 0 && has_gradient(~saved.position)) {
    edge = {Ref<Node>::share(this), static_cast<std::uint32_t>(~saved.position)};
  }
  if (!edge.node) return saved.tensor;
  Tensor restored = saved.tensor.detach();
  set_history(restored.impl(), std::move(edge));
  return restored;
}

Tensor OperatorNode::restore(int position, bool with_history) {
  for (const Saved& saved : saved_) {
    if (saved.position == position) return restore(saved, with_history);
  }
  return {};
}

const Derivative& Backward::derivative() const { return node_.derivative_; }

IntList Backward::input_sizes(int input) const {
  const Edge& edge = node_.edges[input];
  return edge.node->outputs[edge.output].sizes;
}

const Arg& Backward::arg(int position) const {
  check<Error>(position < std::ssize(node_.args_), "argument {} was not saved", position);
  return node_.args_[position];
}

Tensor Backward::tensor(int position) const { return node_.restore(position, is_recorded()); }
Tensor Backward::result(int index) const { return node_.restore(~index, is_recorded()); }

Tensors Backward::tensors(int position) const {
  Tensors tensors;
  for (const OperatorNode::Saved& saved : node_.saved_) {
    if (saved.position == position) tensors.push_back(node_.restore(saved, is_recorded()));
  }
  return tensors;
}

}  // namespace keyrail::autograd
