#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace keyrail {

struct FallbackCount {
  std::string backend;
  std::string op;
  std::int64_t calls;
};

/// How often each operator has run on the CPU because a backend could not run it.
std::vector<FallbackCount> fallback_counts();

}  // namespace keyrail
