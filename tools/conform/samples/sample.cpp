#include "samples/sample.hpp"

#include <fmt/ranges.h>

#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/dispatcher/schema.hpp>

namespace keyrail::conform {
namespace {

struct InputText {
  std::string operator()(std::monostate /*none*/) const { return "None"; }
  std::string operator()(Sample::OwnDevice /*device*/) const { return "the device"; }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
  std::string operator()(const std::vector<double>& list) const {
    return fmt::format("[{}]", fmt::join(list, ", "));
  }
  std::string operator()(const Sample::Tensors& tensors) const {
    std::string text;
    for (const TensorInput& tensor : tensors) {
      text += fmt::format("{}{} {}", text.empty() ? "" : "; ", to_string(tensor.layout),
                          to_string(tensor.array));
    }
    return text;
  }
};

struct InputToArg {
  Arg operator()(std::monostate /*none*/) const { return {}; }
  Arg operator()(Sample::OwnDevice /*own*/) const { return device; }
  Arg operator()(const std::string& text) const { return std::string_view(text); }
  Arg operator()(const std::vector<double>& list) const { return Span<double>(list); }
  Arg operator()(const Dims& list) const { return IntList(list); }
  Arg operator()(const auto& value) const { return value; }
  Arg operator()(const Sample::Tensors& inputs) const {
    const TensorList taken = remaining.first(inputs.size());
    remaining = remaining.drop_first(inputs.size());
    return is_list ? Arg(taken) : Arg(taken[0]);
  }

  Device device;
  TensorList& remaining;
  bool is_list;
};

}  // namespace

std::vector<TensorInput*> Sample::tensors() {
  std::vector<TensorInput*> all;
  for (Input& input : inputs) {
    if (auto* list = std::get_if<Tensors>(&input)) {
      for (TensorInput& tensor : *list) all.push_back(&tensor);
    }
  }
  return all;
}

Sample Sample::widened(DType dtype) const {
  const auto widen = [&](DType& given) {
    if (is_inexact(dtype) && real_dtype(given) == real_dtype(dtype))
      given = promote_types(given, float64);
  };
  Sample wide = *this;
  for (TensorInput* tensor : wide.tensors()) {
    tensor->layout = Layout::kContiguous;
    widen(tensor->array.dtype);
  }
  for (Input& input : wide.inputs) {
    if (auto* given = std::get_if<DType>(&input)) widen(*given);
  }
  return wide;
}

std::string to_string(const Sample& sample) {
  std::string text;
  for (std::size_t i = 0; i < sample.inputs.size(); ++i) {
    text += fmt::format("\n  {} = {}", sample.op->schema().parameters[i].name,
                        std::visit(InputText(), sample.inputs[i]));
  }
  return text;
}

std::vector<Tensor> place(Sample sample, Device device) {
  std::vector<Tensor> tensors;
  for (const TensorInput* input : sample.tensors())
    tensors.push_back(place(input->array, device, input->layout));
  return tensors;
}

std::vector<Tensor> call(const Operator& op, const Sample& sample, TensorList tensors,
                         Device device) {
  const std::vector<Parameter>& parameters = op.schema().parameters;
  std::vector<Keyword> keywords;
  for (std::size_t i = 0; i < sample.inputs.size(); ++i) {
    const InputToArg convert{device, tensors, parameters[i].type == Parameter::Type::kTensors};
    keywords.push_back({parameters[i].name, std::visit(convert, sample.inputs[i])});
  }
  for (const Tensor& out : tensors) keywords.push_back({parameters[keywords.size()].name, out});
  manual_seed(1);
  const Results results = keyrail::call(op, {}, keywords);
  return {results.begin(), results.end()};
}

}  // namespace keyrail::conform
