#include "overload.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <forward_list>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/ops/ops.hpp>
#include <keyrail/plugins/settings.hpp>

namespace keyrail::python {
namespace {

using Type = Parameter::Type;

std::size_t count_positional(const Schema& schema) {
  return std::ranges::count(schema.parameters, false, &Parameter::keyword_only);
}

bool is_long_work(const Operator& op, Span<Arg> args) {
  if (op.definition().form == Definition::Form::kView) return false;
  double work = 0;
  for (const Arg& arg : args) {
    for (const TensorHandle& tensor : arg.tensors()) {
      if (tensor.defined() && !tensor.device().has_host_memory()) return true;
      work += tensor.defined() ? static_cast<double>(tensor.numel()) : 0;
    }
    if (arg.kind() == Arg::Kind::kInt) work += static_cast<double>(arg.integer());
    if (arg.kind() != Arg::Kind::kInts) continue;
    double product = 1;
    for (const int64_t size : arg.ints()) product *= static_cast<double>(size);
    work += product;
  }
  return work > kLongWork;
}

}  // namespace

/// The arguments of one call, and the owner of what they borrow.
class Overload::Binding {
 public:
  Binding(const Overload& overload, bool lenient, std::string* why_not)
      : overload_(overload),
        parameters_(overload.schema_->parameters),
        lenient_(lenient),
        why_not_(why_not) {}

  bool bind(const PythonCall& call) {
    if (!place(call)) return false;
    std::uint32_t numbers = 0;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const Parameter& parameter = parameters_[i];
      std::optional<Arg> arg;
      if (!spread_.empty() && i + 1 == overload_.positional_count_) {
        arg = integers(spread_, parameter);
      } else if (given[i] != nullptr) {
        arg = convert(given[i], parameter);
      } else if (parameter.default_value) {
        arg = default_argument(parameter);
      } else {
        return refuse("'{}' is missing", parameter.name);
      }
      if (!arg) {
        return refuse("'{}' must be {}, not {}", parameter.name, type_name(parameter),
                      Py_TYPE(given[i])->tp_name);
      }
      if (parameter.type == Type::kTensor && arg->is_number()) numbers |= 1U << i;
      args.push_back(*arg);
    }
    if (numbers != 0) wrap(numbers);
    return true;
  }

  PyObject* given[kMaxArguments];
  SmallVector<Arg, 8> args;
  bool requires_grad = false;

 private:
  /// Pairs each Python value with its parameter.
  bool place(const PythonCall& call) {
    Span<PyObject*> positional = call.positional;
    const std::size_t most = overload_.positional_count_;
    if (positional.size() > most) {
      if (!overload_.is_variadic_)
        return refuse("takes {} positional arguments, but got {}", most, positional.size());
      spread_ = positional.drop_first(most - 1);
      positional = positional.first(most);
    }
    for (std::size_t i = 0; i < parameters_.size(); ++i)
      given[i] = i < positional.size() ? positional[i] : nullptr;
    for (std::size_t k = 0; k < call.keywords.size(); ++k) {
      PyObject* value = call.positional.end()[k];
      const int i = overload_.position_of(call.keywords[k]);
      if (i >= 0 && given[i] == nullptr) {
        given[i] = value;
        continue;
      }
      const auto name = nb::cast<std::string_view>(nb::handle(call.keywords[k]));
      if (i >= 0) return refuse("'{}' is given twice", name);
      if (name != "requires_grad" || !makes_tensors())
        return refuse("there is no parameter '{}'", name);
      requires_grad = static_cast<bool>(nb::bool_(nb::handle(value)));
    }
    return true;
  }

  bool makes_tensors() const {
    return std::ranges::contains(parameters_, Type::kDevice, &Parameter::type) &&
           overload_.op_->definition().form == Definition::Form::kPlain;
  }

  std::optional<Arg> convert(nb::handle value, const Parameter& parameter) {
    if (value.is_none()) return parameter.optional ? std::optional(Arg()) : std::nullopt;
    switch (parameter.type) {
      case Type::kTensor:
        if (const Tensor* tensor = as_tensor(value)) return *tensor;
        if (!lenient_ || parameter.written || parameter.aliased) return std::nullopt;
        [[fallthrough]];
      case Type::kScalar:
      case Type::kInt:
      case Type::kFloat:
      case Type::kBool: {
        const std::optional<Scalar> number = number_for(value, parameter.type);
        if (!number) return std::nullopt;
        return Arg(number->is_complex() ? complex_numbers_.emplace_front(*number) : *number);
      }
      case Type::kString:
        if (!nb::isinstance<nb::str>(value)) return std::nullopt;
        return nb::cast<std::string_view>(value);
      case Type::kDType:
        if (DType dtype{}; nb::try_cast(value, dtype, false)) return dtype;
        return std::nullopt;
      case Type::kDevice:
        if (const std::optional<Device> device = as_device(value)) return *device;
        return std::nullopt;
      case Type::kGenerator:
        if (!nb::isinstance<Generator>(value)) return std::nullopt;
        return nb::inst_ptr<Generator>(value);
      default: return list(value, parameter);
    }
  }

  std::optional<Scalar> number_for(nb::handle value, Type type) const {
    const std::optional<Scalar> number = as_number(value, lenient_);
    if (!number || type == Type::kScalar || type == Type::kTensor) return number;
    const DType wanted = type == Type::kFloat ? float64 : type == Type::kInt ? int64 : bool_;
    if (number->dtype() == wanted) return number;
    if (number->is_complex()) return std::nullopt;
    if (wanted == float64) return number->to<double>();
    if (number->dtype() == float64 || !lenient_) return std::nullopt;
    return wanted == bool_ ? Scalar(number->to<bool>()) : Scalar(number->to<int64_t>());
  }

  std::optional<Arg> list(nb::handle value, const Parameter& parameter) {
    // A lenient conversion runs Python code, which could change a list under it.
    const nb::object fixed =
        lenient_ && nb::isinstance<nb::list>(value) ? nb::tuple(value) : nb::borrow(value);
    const std::optional<Span<PyObject*>> items = as_sequence(fixed);
    if (parameter.type == Type::kInts)
      return items ? integers(*items, parameter) : integers({value.ptr()}, parameter);
    if (!items) return std::nullopt;
    if (parameter.type == Type::kFloats) {
      std::vector<double>& reals = reals_.emplace_front();
      for (PyObject* item : *items) {
        const std::optional<Scalar> number = number_for(item, Type::kFloat);
        if (!number) return std::nullopt;
        reals.push_back(number->to<double>());
      }
      return Span<double>(reals);
    }
    Tensors& tensors = tensors_.emplace_front();
    for (PyObject* item : *items) {
      const Tensor* tensor = as_tensor(item);
      if (tensor == nullptr && (item != Py_None || !parameter.has_gaps)) return std::nullopt;
      tensors.push_back(tensor != nullptr ? *tensor : Tensor());
    }
    return TensorList(tensors);
  }

  std::optional<Arg> integers(Span<PyObject*> items, const Parameter& parameter) {
    Dims& list = first_integers_.empty() ? first_integers_ : more_integers_.emplace_front();
    for (PyObject* item : items) {
      const auto number = number_for(item, parameter.has_bools ? Type::kBool : Type::kInt);
      if (!number) return std::nullopt;
      list.push_back(number->to<int64_t>());
    }
    return IntList(list);
  }

  /// Makes tensors of numbers, in a dtype that raises the others' only to a higher kind.
  void wrap(std::uint32_t numbers) {
    DType common = bool_;
    for (const Arg& arg : args) {
      if (arg.is_tensor()) common = promote_types(common, arg.tensor().dtype());
    }
    for_each_bit(numbers, [&](int i) {
      const Scalar number = args[i].scalar();
      const DType dtype = promote_weakly(common, default_dtype_for(number.dtype()));
      args[i] = tensors_.emplace_front(Tensors{full({}, number, dtype, cpu_device())})[0];
    });
  }

  template <class... Values>
  bool refuse(fmt::format_string<Values...> format, Values&&... values) const {
    if (why_not_ != nullptr) *why_not_ = fmt::format(format, std::forward<Values>(values)...);
    return false;
  }

  const Overload& overload_;
  const std::vector<Parameter>& parameters_;
  bool lenient_;
  std::string* why_not_;
  Span<PyObject*> spread_;
  Dims first_integers_;
  std::forward_list<Dims> more_integers_;
  std::forward_list<std::vector<double>> reals_;
  std::forward_list<Scalar> complex_numbers_;
  std::forward_list<Tensors> tensors_;
};

std::string python_name(const Parameter& parameter) {
  if (parameter.name == "self") return "input";
  return parameter.name == "from" || parameter.name == "lambda" ? parameter.name + "_"
                                                                : parameter.name;
}

bool is_variadic(const Schema& schema) {
  const std::size_t count = count_positional(schema);
  const std::size_t sizes = count > 0 && schema.parameters[0].name == "self" ? 1 : 0;
  return count == sizes + 1 && schema.parameters[sizes].type == Type::kInts;
}

Overload::Overload(const Operator& op)
    : op_(&op),
      schema_(&op.schema()),
      positional_count_(count_positional(*schema_)),
      is_variadic_(is_variadic(*schema_)) {
  for (const Parameter& parameter : schema_->parameters)
    names_.push_back(PyUnicode_InternFromString(parameter.name.c_str()));
}

int Overload::position_of(PyObject* keyword) const {
  if (const auto found = std::ranges::find(names_, keyword); found != names_.end())
    return static_cast<int>(found - names_.begin());
  const auto name = nb::cast<std::string_view>(nb::handle(keyword));
  for (int i = 0; const Parameter& parameter : schema_->parameters) {
    if (name == parameter.name || name == python_name(parameter)) return i;
    ++i;
  }
  return -1;
}

nb::object Overload::try_call(const PythonCall& call, bool lenient, std::string* why_not) const {
  Binding binding(*this, lenient, why_not);
  try {
    if (!binding.bind(call)) return {};
  } catch (Error& error) {
    error.blame(op_->name());
    throw;
  }
  Results results;
  without_gil_if(is_long_work(*op_, binding.args), [&] { op_->call(binding.args, results); });
  if (binding.requires_grad) Tensor(results[0]).requires_grad_();
  return results_for_python(results, binding);
}

nb::object Overload::results_for_python(Results& results, const Binding& binding) const {
  const std::vector<Parameter>& returns = schema_->returns;
  if (returns.empty()) return nb::none();
  const bool is_single = returns.size() == 1 && returns[0].type == Type::kTensor;
  if (is_single && !results.empty()) return to_python(Tensor(std::move(results[0])));
  const std::uint32_t written = returns[0].written ? op_->definition().written : 0;
  if (is_single) return nb::borrow(binding.given[std::countr_zero(written)]);

  nb::list items;
  for (TensorHandle& result : results) items.append(to_python(Tensor(std::move(result))));
  for_each_bit(written, [&](int i) { items.append(nb::handle(binding.given[i])); });
  if (returns.size() == 1 || returns[0].name.empty()) return nb::tuple(items);
  if (named_tuple_ == nullptr) {
    nb::list fields;
    for (const Parameter& each : returns) fields.append(each.name);
    const nb::object define = nb::module_::import_("collections").attr("namedtuple");
    named_tuple_ = define("Results", fields, nb::arg("rename") = true).release().ptr();
  }
  return nb::handle(named_tuple_)(*items);
}

}  // namespace keyrail::python
