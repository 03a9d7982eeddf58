#include "samples/reader.hpp"

#include <algorithm>
#include <keyrail/core/check.hpp>

namespace keyrail::conform {
namespace {

using Type = Parameter::Type;

DType dtype_named(const std::string& name) {
  for (const DType dtype : kAllDTypes) {
    if (to_string(dtype) == name) return dtype;
  }
  fail("a sample names the unknown dtype '{}'", name);
}

DType dtype_for(const std::string& name, DType of_case) {
  if (name == "real") return real_dtype(of_case);
  if (name == "complex") return of_case >= float32 ? complex_dtype(of_case) : of_case;
  return name.empty() ? of_case : dtype_named(name);
}

void add_to_diagonals(Array& array, Number amount) {
  const int64_t columns = array.sizes.back();
  const int64_t rows = *(array.sizes.end() - 2);
  for (int64_t i = 0; i < element_count(array.sizes); ++i) {
    if (i / columns % rows == i % columns)
      array.values[is_complex(array.dtype) ? 2 * i : i] += amount;
  }
  array = {array.dtype, array.sizes, array.values};
}

Dims read_dims(const YAML::Node& node) { return IntList(node.as<std::vector<int64_t>>()); }

struct DefaultToInput {
  Sample::Input operator()(std::monostate none) const { return none; }
  Sample::Input operator()(const std::string& text) const { return text; }
  Sample::Input operator()(const std::vector<int64_t>& list) const { return Dims(IntList(list)); }
  Sample::Input operator()(auto number) const { return Scalar(number); }
};

}  // namespace

Reader::Reader(const Row& row, DType dtype, Random& random)
    : row_(row), data_(YAML::Load(row.data)), dtype_(dtype), random_(random) {}

std::vector<YAML::Node> Reader::specs() const {
  if (data_["samples"]) return data_["samples"].as<std::vector<YAML::Node>>();
  return std::vector<YAML::Node>(row_.is_elementwise ? 1 : 0, YAML::Node(YAML::NodeType::Map));
}

Sample Reader::read(const YAML::Node& spec, Span<Dims> shapes, Layout layout) {
  Sample sample{row_.op, {}};
  std::size_t next_shape = 0;
  for (const Parameter& parameter : row_.op->schema().parameters) {
    const bool is_zero_dim = data_["zero_dim"] && data_["zero_dim"][parameter.name];
    const IntList open_shape =
        is_zero_dim ? IntList() : IntList(shapes[next_shape % shapes.size()]);
    if (parameter.type == Type::kTensor) ++next_shape;
    sample.inputs.push_back(read_input(parameter, spec[parameter.name], open_shape, layout));
  }
  return sample;
}

Sample::Input Reader::read_input(const Parameter& parameter, const YAML::Node& node,
                                 IntList open_shape, Layout layout) {
  if (node && node.IsNull()) return {};
  if (!node) {
    const std::vector<Parameter>& all = row_.op->schema().parameters;
    const bool is_factory = !std::ranges::contains(all, Type::kTensor, &Parameter::type);
    if (is_factory && parameter.type == Type::kDType) return dtype_;
    if (is_factory && parameter.type == Type::kDevice) return Sample::OwnDevice();
    if (parameter.default_value) return std::visit(DefaultToInput(), *parameter.default_value);
    if (parameter.type == Type::kScalar) {
      const Number value = draw(parameter, dtype_, {}).values[0];
      if (is_inexact(dtype_)) return Scalar(static_cast<double>(value));
      return dtype_ == bool_ ? Scalar(value != 0) : Scalar(static_cast<int64_t>(value));
    }
    check(parameter.type == Type::kTensor && row_.is_elementwise, "a sample of {} lacks '{}'",
          row_.op->name(), parameter.name);
  }
  switch (parameter.type) {
    case Type::kTensor: return Sample::Tensors{read_tensor(parameter, node, open_shape, layout)};
    case Type::kTensors: {
      Sample::Tensors tensors;
      for (const auto& item : node) tensors.push_back(read_tensor(parameter, item, {}, layout));
      return tensors;
    }
    case Type::kBool: return Scalar(node.as<bool>());
    case Type::kInts: return read_dims(node);
    case Type::kFloats: return node.as<std::vector<double>>();
    case Type::kString:
    case Type::kDevice: return node.Scalar();
    case Type::kDType: return dtype_named(node.Scalar());
    default:
      return !node.Scalar().contains('.') ? Scalar(node.as<int64_t>()) : Scalar(node.as<double>());
  }
}

TensorInput Reader::read_tensor(const Parameter& parameter, const YAML::Node& node,
                                IntList open_shape, Layout layout) {
  const YAML::Node options = node && node.IsMap() ? node : YAML::Node(YAML::NodeType::Map);
  const Dims shape = node ? read_dims(node.IsMap() ? node["shape"] : node) : Dims(open_shape);
  TensorInput input{draw(parameter, dtype_for(options["dtype"].as<std::string>(""), dtype_), shape),
                    layout, options["constant"].as<bool>(false)};
  if (options["below"])
    input.array = Array::random(int64, shape, 0, options["below"].as<double>() - 1, random_);
  if (options["values"]) {
    input.array = {dtype_for(options["dtype"].as<std::string>(""), int64), shape,
                   options["values"].as<std::vector<Number>>()};
  }
  if (options["diagonal"]) add_to_diagonals(input.array, options["diagonal"].as<double>());
  const bool must_be_distinct =
      parameter.written || input.is_constant || options["values"] || options["diagonal"];
  if (options["contiguous"] || (layout == Layout::kBroadcast && must_be_distinct))
    input.layout = Layout::kContiguous;
  if (input.layout == Layout::kBroadcast) make_broadcastable(input.array);
  return input;
}

Array Reader::draw(const Parameter& parameter, DType dtype, IntList shape) {
  const YAML::Node domain = data_["domain"] ? data_["domain"][parameter.name] : data_["domain"];
  if (domain && domain.IsScalar())
    return Array::random(dtype_named(domain.Scalar()), shape, 0, 1, random_);
  if (domain)
    return Array::random(dtype, shape, domain[0].as<double>(), domain[1].as<double>(), random_);
  const double reach = is_inexact(dtype) ? 2 : 9;
  return Array::random(dtype, shape, dtype == uint8 ? 0 : -reach, reach, random_);
}

}  // namespace keyrail::conform
