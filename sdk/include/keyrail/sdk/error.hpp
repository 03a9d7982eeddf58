// Exceptions inside a plugin, and their translation into statuses at its boundary.
#pragma once

#include <keyrail/sdk/plugin.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>

namespace keyrail::sdk {

/// A failure with a status code. Any other exception reaches the host as KR_ERROR.
class Error : public std::runtime_error {
 public:
  Error(kr_code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  kr_code code() const { return code_; }

 private:
  kr_code code_;
};

/// What gather and scatter throw for an index outside [0, extent).
inline Error index_error(std::int64_t index, std::int64_t extent) {
  return {KR_INDEX_ERROR,
          "index " + std::to_string(index) + " is out of range for size " + std::to_string(extent)};
}

/// What a failed CHECK instruction throws: `message` with `value` in place of its "{}".
inline Error check_error(kr_code code, std::string message, std::int64_t value) {
  if (const auto at = message.find("{}"); at != std::string::npos) {
    message.replace(at, 2, std::to_string(value));
  }
  return {code, message};
}

/// The status for the exception being handled.
[[gnu::cold, gnu::noinline]] inline kr_status current_status() noexcept {
  // A plain array needs no memory when there is none, and no destructor at exit.
  thread_local std::array<char, 2048> text;
  const auto keep = [](kr_code code, const char* message) {
    std::snprintf(text.data(), text.size(), "%s", message);
    return kr_status{code, text.data()};
  };
  try {
    throw;
  } catch (const Error& error) {
    return keep(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return {KR_OUT_OF_MEMORY, "out of memory"};
  } catch (const std::exception& error) {
    return keep(KR_ERROR, error.what());
  } catch (...) {
    return {KR_ERROR, "unknown exception"};
  }
}

/// Runs `body` and reports how it ended.
template <class Body>
kr_status guarded(Body&& body) noexcept {
  try {
    body();
    return {KR_OK, nullptr};
  } catch (...) {
    return current_status();
  }
}

}  // namespace keyrail::sdk
