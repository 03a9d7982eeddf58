#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    consume({reinterpret_cast<const char*>(data), size});
  } catch (const keyrail::Error& error) {
    require(!error.cause().empty());
  }
  return 0;
}
