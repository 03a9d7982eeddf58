#include <keyrail/dispatcher/schema.hpp>

#include "fuzz.hpp"

void consume(std::string_view input) {
  const std::string printed = to_string(keyrail::parse_schema(input));
  try {
    require(to_string(keyrail::parse_schema(printed)) == printed);
  } catch (const keyrail::Error&) {
    require(false);
  }
}
