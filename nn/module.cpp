#include <algorithm>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/nn/module.hpp>
#include <unordered_set>

namespace keyrail::nn {
namespace {

std::vector<NamedTensor> without_repeats(std::vector<NamedTensor> list) {
  std::unordered_set<const TensorImpl*> seen;
  std::erase_if(list,
                [&](const NamedTensor& at) { return !seen.insert(&at.tensor.impl()).second; });
  return list;
}

/// `target` is a device or a dtype.
void convert_in_place(const Tensor& tensor, auto target) {
  const NoGradGuard no_grad;
  const Tensor grad = tensor.grad().defined() ? tensor.grad().to(target) : Tensor();
  const Tensor converted = tensor.to(target);
  if (converted.is_same(tensor)) return;
  tensor.set_data(converted);
  if (grad.defined()) tensor.set_grad(grad);
}

}  // namespace

Module::~Module() = default;

void Module::check_new_name(std::string_view name) const {
  check(!name.empty() && name.find_first_of("./") == name.npos,
        "Module: the name '{}' must not be empty or hold '.' or '/'", name);
  const auto has_name = [&](const auto& list) {
    return std::ranges::any_of(list, [&](const auto& member) { return member.name == name; });
  };
  check(!has_name(parameters_) && !has_name(buffers_) && !has_name(children_),
        "Module: the name '{}' is taken", name);
}

Module& Module::adopt(std::string_view name, Module* child) {
  std::unique_ptr<Module> owned(child);
  check_new_name(name);
  children_.push_back({std::string(name), std::move(owned)});
  return *child;
}

Tensor Module::add_parameter(std::string_view name, const Tensor& tensor) {
  check_new_name(name);
  if (!tensor.defined()) return tensor;
  check(tensor.is_leaf(), "Module: the parameter '{}' is computed from others; detach it", name);
  parameters_.push_back({std::string(name), tensor.requires_grad_()});
  return tensor;
}

Tensor Module::add_buffer(std::string_view name, const Tensor& tensor) {
  check_new_name(name);
  if (tensor.defined()) buffers_.push_back({std::string(name), tensor});
  return tensor;
}

void Module::collect(TensorList list, const std::string& prefix,
                     std::vector<NamedTensor>& found) const {
  for (const auto& [name, tensor] : this->*list) found.push_back({prefix + name, tensor});
  for (const auto& [name, child] : children_) child->collect(list, prefix + name + ".", found);
}

std::vector<NamedTensor> Module::all_tensors() const {
  std::vector<NamedTensor> found;
  collect(&Module::parameters_, "", found);
  collect(&Module::buffers_, "", found);
  return found;
}

std::vector<NamedTensor> Module::named_parameters() const {
  std::vector<NamedTensor> found;
  collect(&Module::parameters_, "", found);
  return without_repeats(std::move(found));
}

std::vector<NamedTensor> Module::named_buffers() const {
  std::vector<NamedTensor> found;
  collect(&Module::buffers_, "", found);
  return without_repeats(std::move(found));
}

std::vector<Tensor> Module::parameters() const {
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : named_parameters()) tensors.push_back(tensor);
  return tensors;
}

StateDict Module::state_dict() const {
  StateDict state;
  for (const auto& [name, tensor] : all_tensors()) state[name] = tensor.detach();
  return state;
}

void Module::load_state_dict(const StateDict& state) {
  check_same_structure(state_dict(), state);
  const NoGradGuard no_grad;
  for (const auto& [name, tensor] : all_tensors()) tensor.copy_(state.at(name));
}

Module& Module::to(Device device) {
  for (const auto& [name, tensor] : all_tensors()) convert_in_place(tensor, device);
  return *this;
}

Module& Module::to(DType dtype) {
  check<TypeError>(is_floating(dtype), "Module::to: {} is not a floating type", dtype);
  for (const auto& [name, tensor] : all_tensors()) {
    if (tensor.is_floating_point()) convert_in_place(tensor, dtype);
  }
  return *this;
}

Module& Module::train(bool training) {
  training_ = training;
  for (const NamedChild& child : children_) child.module->train(training);
  return *this;
}

Module& Module::requires_grad_(bool requires_grad) {
  for (const Tensor& parameter : parameters()) parameter.requires_grad_(requires_grad);
  return *this;
}

Layer& Sequential::operator[](std::size_t index) const {
  check<IndexError>(index < size(), "Sequential: there is no layer {} among {}", index, size());
  return *layers_[index];
}

Tensor Sequential::forward(const Tensor& x) const {
  Tensor result = x;
  for (const Layer* layer : layers_) result = layer->forward(result);
  return result;
}

}  // namespace keyrail::nn
