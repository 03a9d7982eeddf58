#include <keyrail/ops/formula_terms.hpp>

#include "generated/definitions.hpp"

namespace keyrail {

bool is_tanh_form(std::string_view approximate) {
  check(approximate == "tanh" || approximate == "none",
        "'approximate' must be 'none' or 'tanh', not '{}'", approximate);
  return approximate == "tanh";
}

}  // namespace keyrail
