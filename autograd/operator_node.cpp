#include "operator_node.hpp"

#include <algorithm>
#include <keyrail/autograd/pass_cache.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/ops/functions.hpp>

#include "forward/tangents.hpp"

namespace keyrail::autograd {
namespace {

std::size_t words_for(const Arg& arg) {
  return (arg.bytes().size() + sizeof(int64_t) - 1) / sizeof(int64_t);
}

/// A copy of `arg` that borrows from `storage`, which has room for it.
Arg keep(const Arg& arg, Dims& storage) {
  if (!arg.has_bytes()) return arg;
  int64_t* words = storage.end();
  storage.resize(storage.size() + words_for(arg));
  std::ranges::copy(arg.bytes(), reinterpret_cast<char*>(words));
  return arg.borrowing(words);
}

bool is_overwritten(const Call& call, const TensorImpl& tensor) {
  return call.op.definition().written != 0 &&
         call.args[0].tensor().impl().storage.get() == tensor.storage.get();
}

Tensor copy_to_save(const Tensor& tensor) {
  Tensor copy = tensor.detach().clone();
  copy_tangents(tensor.impl(), copy.impl());
  return copy;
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
  note_call_site(*node);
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
    if (!handle.defined() || !by_value) {
      saved_.push_back({handle.defined() ? SavedTensor::only_shape(handle.impl()) : SavedTensor(),
                        position, -1});
      continue;
    }
    const Tensor copy =
        is_overwritten(call, handle.impl()) ? copy_to_save(as_tensor(handle)) : Tensor();
    saved_.push_back({SavedTensor(copy.defined() ? copy.impl() : handle.impl()), position,
                      edge >= 0 ? edge++ : -1});
  }
}

void OperatorNode::add_result(TensorImpl& result) {
  const int index = static_cast<int>(outputs.size());
  add_output(result);
  if (index < 32 && (results_to_save_ >> index & 1) != 0)
    saved_.push_back({SavedTensor(result), ~index, -1});
}

void OperatorNode::apply(const Step& step) {
  Backward backward(*this, step, derivative_.is_holomorphic);
  derivative_.backward(backward);
}

void OperatorNode::release_saved() {
  for (Saved& saved : saved_) let_go(saved.tensor);
}

bool OperatorNode::sign(Signature& signature) const {
  signature.add(&derivative_);
  signature.add(std::ssize(args_) << 32 | std::ssize(saved_));
  for (const Arg& arg : args_) {
    signature.add(static_cast<int64_t>(arg.kind()) | std::ssize(arg.bytes()) << 8);
    if (!arg.has_bytes() && !arg.is_none()) signature.add(arg.integer());
  }
  signature.words.append(list_storage_);
  for (const Saved& saved : saved_) {
    if (saved.tensor.fault() != SavedTensor::Fault::kNone || saved.tensor.is_packed()) return false;
    signature.add(int64_t{saved.position} * 2 + int64_t{saved.tensor.plain() != nullptr});
    if (saved.tensor.plain() == nullptr) continue;
    const TensorImpl& tensor = *saved.tensor.plain();
    if (tensor.storage) {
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
  Edge edge;
  if (with_history && saved.edge >= 0) edge = edges[saved.edge];
  if (with_history && saved.position < 0 && has_gradient(~saved.position))
    edge = {Ref<Node>::share(this), static_cast<std::uint32_t>(~saved.position)};
  return Node::restore(saved.tensor, std::move(edge), [&] {
    return saved.position < 0 ? "its result"
                              : fmt::format("'{}'", op_.schema().parameters[saved.position].name);
  });
}

IntList OperatorNode::input_sizes(int input) const {
  const Edge& edge = edges[input];
  return edge.node->outputs[edge.output].sizes;
}

const Arg& OperatorNode::arg(int position) const {
  check<Error>(position < std::ssize(args_), "argument {} was not saved", position);
  return args_[position];
}

Tensor OperatorNode::tensor(int position, bool with_history) {
  const Saved* saved = std::ranges::find(saved_, position, &Saved::position);
  return saved != saved_.end() ? restore(*saved, with_history) : Tensor();
}

Tensors OperatorNode::tensors(int position, bool with_history) {
  Tensors tensors;
  for (const Saved& saved : saved_) {
    if (saved.position == position) tensors.push_back(restore(saved, with_history));
  }
  return tensors;
}

}  // namespace keyrail::autograd
