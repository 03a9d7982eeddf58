// Every operator of the registry as a function, a method and a symbol of Python's.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <structmember.h>

#include <algorithm>
#include <keyrail/core/check.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <map>

#include "stubs.hpp"

namespace keyrail::python {
namespace {

using Type = Parameter::Type;
using Operators = std::vector<const Operator*>;

enum class Use : std::uint8_t {
  kFunction,
  kMethod,
  kSymbol,     ///< a method that gives NotImplemented for a foreign operand
  kReflected,  ///< the same, with its operands swapped
  kFullName,   ///< the first overload; the others only stand in for it on numbers
};

struct Overloads {
  std::string name;
  Use use;
  std::vector<Overload> all;

  nb::object operator()(const PythonCall& call) const {
    for (const bool lenient : {false, true}) {
      for (const Overload& overload : all) {
        if (nb::object result = overload.try_call(call, lenient)) return result;
      }
    }
    if (use == Use::kSymbol || use == Use::kReflected) return nb::borrow(Py_NotImplemented);
    fail<TypeError>("{}: {}", name, mismatches(call));
  }

  std::string mismatches(const PythonCall& call) const {
    std::string text = "the arguments fit none of";
    for (const Overload& overload : all) {
      std::string cause;
      overload.try_call(call, true, &cause);
      if (all.size() == 1 || use == Use::kFullName) return cause;
      text += fmt::format("\n  {}: {}", to_string(overload.schema()), cause);
    }
    return text;
  }
};

/// A callable of its own, because nanobind's would pack the arguments into a tuple first.
struct OperatorObject {
  PyObject base;
  vectorcallfunc call;
  const Overloads* overloads;  ///< never freed, as the operators are not
};

const Overloads& overloads_of(PyObject* self) {
  return *reinterpret_cast<OperatorObject*>(self)->overloads;
}

PyObject* call_overloads(PyObject* self, PyObject* const* values, std::size_t flagged_count,
                         PyObject* keywords) noexcept try {
  const Overloads& overloads = overloads_of(self);
  PythonCall call{Span<PyObject*>(values, PyVectorcall_NARGS(flagged_count)), {}};
  if (keywords != nullptr) call.keywords = *as_sequence(keywords);
  if (overloads.use == Use::kReflected && call.positional.size() == 2 && call.keywords.empty())
    return overloads({{values[1], values[0]}, {}}).release().ptr();
  return overloads(call).release().ptr();
} catch (...) {
  set_python_error();
  return nullptr;
}

template <std::string (*kText)(const Overloads&)>
PyObject* get_text(PyObject* self, void* /*closure*/) {
  return PyUnicode_FromString(kText(overloads_of(self)).c_str());
}

std::string name_of(const Overloads& overloads) { return overloads.name; }

std::string schemas_of(const Overloads& overloads) {
  std::string text;
  for (const Overload& overload : overloads.all) text += to_string(overload.schema()) + "\n";
  return text;
}

std::string stub_of(const Overloads& overloads) {
  if (overloads.use < Use::kSymbol)
    return stub_text(overloads.name, overloads.all, overloads.use == Use::kMethod);
  const bool is_unary = overloads.all[0].schema().parameters.size() == 1;
  return fmt::format("def {}(self{}) -> Tensor: ...", overloads.name,
                     is_unary ? "" : ", other: Tensor | complex, /");
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  return instance == nullptr ? Py_NewRef(self) : PyMethod_New(self, instance);
}

/// A function that is kept in a class does not become its method.
template <bool kIsMethod>
PyTypeObject* operator_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(OperatorObject, call), READONLY, nullptr}, {}};
  static PyGetSetDef attributes[] = {
      {"__name__", get_text<name_of>, nullptr, nullptr, nullptr},
      {"__doc__", get_text<schemas_of>, nullptr, nullptr, nullptr},
      {"__nb_signature__", get_text<stub_of>, nullptr, nullptr, nullptr},
      {}};
  static PyType_Slot slots[] = {
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_members, members},
      {Py_tp_getset, attributes},
      kIsMethod ? PyType_Slot{Py_tp_descr_get, reinterpret_cast<void*>(bind_to_instance)}
                : PyType_Slot{},
      {}};
  static PyType_Spec spec{"keyrail.Operator", sizeof(OperatorObject), 0,
                          Py_TPFLAGS_HAVE_VECTORCALL |
                              (kIsMethod ? Py_TPFLAGS_METHOD_DESCRIPTOR : 0) |
                              Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                          slots};
  static PyObject* const type = PyType_FromSpec(&spec);
  return reinterpret_cast<PyTypeObject*>(type);
}

nb::object make_callable(std::string_view name, Use use, const Operators& operators) {
  auto* overloads = new Overloads{std::string(name), use, {}};
  for (const Operator* op : operators) overloads->all.emplace_back(*op);
  const bool is_method = use != Use::kFunction && use != Use::kFullName;
  auto* object =
      PyObject_New(OperatorObject, is_method ? operator_type<true>() : operator_type<false>());
  object->call = call_overloads;
  object->overloads = overloads;
  return nb::steal(&object->base);
}

/// Whether `other` is `op` with a number in place of some tensors.
bool is_scalar_form(const Operator& other, const Operator& op) {
  const auto stands_for = [](const Parameter& a, const Parameter& b) {
    return a.type == b.type || (a.type == Type::kScalar && b.type == Type::kTensor);
  };
  return other.schema().name == op.schema().name &&
         std::popcount(other.definition().scalars) > std::popcount(op.definition().scalars) &&
         std::ranges::equal(other.schema().parameters, op.schema().parameters, stands_for);
}

nb::object find_callable(std::string_view full_name) {
  Operators operators{&find_operator(full_name)};
  for (const Operator* other : all_operators()) {
    if (is_scalar_form(*other, *operators[0])) operators.push_back(other);
  }
  return make_callable(full_name, Use::kFullName, operators);
}

bool takes_self(const Operator* op) {
  const std::vector<Parameter>& parameters = op->schema().parameters;
  return !parameters.empty() && parameters[0].name == "self" &&
         parameters[0].type == Type::kTensor && op->definition().form != Definition::Form::kOut;
}

struct Symbol {
  std::string_view name;
  std::string_view op;
  std::string_view mirror = {};  ///< the operator for swapped operands, if not `op` reflected
  bool is_arithmetic = true;     ///< it has reflected and in-place forms
};

constexpr Symbol kSymbols[] = {{"add", "add", "add"},
                               {"sub", "sub", "rsub"},
                               {"mul", "mul", "mul"},
                               {"truediv", "div", "_rdiv"},
                               {"floordiv", "floor_divide"},
                               {"mod", "remainder"},
                               {"pow", "pow"},
                               {"matmul", "matmul"},
                               {"and", "bitwise_and", "bitwise_and"},
                               {"or", "bitwise_or", "bitwise_or"},
                               {"xor", "bitwise_xor", "bitwise_xor"},
                               {"eq", "eq", {}, false},
                               {"ne", "ne", {}, false},
                               {"lt", "lt", {}, false},
                               {"le", "le", {}, false},
                               {"gt", "gt", {}, false},
                               {"ge", "ge", {}, false},
                               {"neg", "neg", {}, false},
                               {"abs", "abs", {}, false},
                               {"invert", "bitwise_not", {}, false}};

}  // namespace

void bind_operators(nb::module_& module, nb::class_<Tensor>& tensor) {
  std::map<std::string, Operators, std::less<>> by_name;
  for (const Operator* op : all_operators()) by_name[op->schema().name].push_back(op);
  const auto add_method = [&](const std::string& name, Use use, Operators operators) {
    if (use != Use::kReflected) std::erase_if(operators, std::not_fn(takes_self));
    if (!operators.empty()) tensor.attr(name.c_str()) = make_callable(name, use, operators);
  };

  nb::module_ functions = module.def_submodule("functions");
  for (const auto& [name, operators] : by_name) {
    if (name.starts_with('_')) continue;
    functions.attr(name.c_str()) = make_callable(name, Use::kFunction, operators);
    if (name != "real" && name != "imag")  // these are properties
      add_method(name, Use::kMethod, operators);
  }
  for (const Symbol& symbol : kSymbols) {
    const std::string op(symbol.op);
    add_method(fmt::format("__{}__", symbol.name), Use::kSymbol, by_name[op]);
    if (!symbol.is_arithmetic) continue;
    add_method(fmt::format("__i{}__", symbol.name), Use::kSymbol, by_name[op + "_"]);
    const bool has_mirror = !symbol.mirror.empty();
    add_method(fmt::format("__r{}__", symbol.name), has_mirror ? Use::kSymbol : Use::kReflected,
               by_name[has_mirror ? std::string(symbol.mirror) : op]);
  }

  module.def("find_operator", find_callable, nb::arg("name"),
             nb::sig("def find_operator(name: str) -> collections.abc.Callable[..., typing.Any]"));
  module.def("operator_names", [] {
    nb::typed<nb::list, nb::str> names;
    for (const Operator* op : all_operators()) names.append(op->name());
    return names;
  });
}

}  // namespace keyrail::python
