// One operator as Python calls it.
#pragma once

#include <keyrail/dispatcher/operator.hpp>
#include <keyrail/dispatcher/schema.hpp>

#include "values.hpp"

namespace keyrail::python {

/// A call as the vectorcall protocol passes it: the keywords' values follow the positional ones.
struct PythonCall {
  Span<PyObject*> positional;
  Span<PyObject*> keywords;
};

class Overload {
 public:
  explicit Overload(const Operator& op);

  const Schema& schema() const { return *schema_; }

  /// The result, or null if the arguments do not fit; `why_not`, if given, is then told the cause.
  /// A `lenient` match also takes a number for a tensor, and NumPy's numbers.
  nb::object try_call(const PythonCall& call, bool lenient, std::string* why_not = nullptr) const;

 private:
  class Binding;

  int position_of(PyObject* keyword) const;
  nb::object results_for_python(Results& results, const Binding& binding) const;

  const Operator* op_;
  const Schema* schema_;
  std::vector<PyObject*> names_;  ///< interned
  std::size_t positional_count_;
  bool is_variadic_;  ///< its last positional parameter takes `2, 3` for `(2, 3)`
  mutable PyObject* named_tuple_ = nullptr;
};

/// What Python calls a parameter: `input` for a function's `self`, `from_` for `from`.
std::string python_name(const Parameter& parameter);

/// Whether sizes may be given one by one, as in `zeros(2, 3)` or `x.view(2, 3)`.
bool is_variadic(const Schema& schema);

}  // namespace keyrail::python
