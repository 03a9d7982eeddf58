// What the fuzz targets share. scripts/fuzz builds and runs them.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <keyrail/core/error.hpp>
#include <string_view>

/// Each target defines this. It may refuse the input with an Error, and must do nothing worse.
void consume(std::string_view input);

inline void require(bool condition) {
  if (!condition) std::abort();
}
