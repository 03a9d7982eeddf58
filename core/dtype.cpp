#include <atomic>
#include <keyrail/core/check.hpp>
#include <keyrail/core/dtype.hpp>

namespace keyrail {
namespace {

std::atomic<DType> current_default = float32;

}  // namespace

std::string_view to_string(DType dtype) {
  constexpr std::string_view kNames[] = {"bool",  "uint8",   "int8",     "int16",   "int32",
                                         "int64", "float16", "bfloat16", "float32", "float64"};
  if (is_complex(dtype)) return dtype == complex64 ? "complex64" : "complex128";
  return kNames[static_cast<int>(dtype)];
}

DType default_dtype() { return current_default.load(std::memory_order_relaxed); }

void set_default_dtype(DType dtype) {
  check<TypeError>(is_floating(dtype), "set_default_dtype: {} is not a floating type", dtype);
  current_default.store(dtype, std::memory_order_relaxed);
}

}  // namespace keyrail
