#pragma once

#include <string>

#include "overload.hpp"

namespace keyrail::python {

/// The lines that declare a function or method in a type stub.
std::string stub_text(std::string_view name, Span<Overload> overloads, bool is_method);

}  // namespace keyrail::python
