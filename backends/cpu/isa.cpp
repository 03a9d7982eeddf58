#include "isa.hpp"

#include <keyrail/sdk/error.hpp>
#include <string>
#include <vector>

namespace keyrail::cpu {

// Each is simd/table.cpp, compiled with other flags.
namespace baseline {
extern const Isa kIsa;
}
namespace avx2 {
extern const Isa kIsa;
}
namespace avx512 {
extern const Isa kIsa;
}

namespace {

const Isa* chosen = &baseline::kIsa;

/// From the slowest to the fastest.
std::vector<const Isa*> supported_isas() {
  std::vector<const Isa*> isas{&baseline::kIsa};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    isas.push_back(&avx2::kIsa);
  }
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd")) {
    isas.push_back(&avx512::kIsa);
  }
#endif
  return isas;
}

}  // namespace

void choose_isa(std::string_view name) {
  std::string choices = "auto";
  for (const Isa* each : supported_isas()) {
    chosen = each;
    if (name == each->name) return;
    choices.append(", ").append(each->name);
  }
  if (name == "auto") return;
  throw sdk::Error(KR_VALUE_ERROR, "option 'isa' is '" + std::string(name) +
                                       "', but this processor takes one of: " + choices);
}

const Isa& isa() { return *chosen; }

}  // namespace keyrail::cpu
