#pragma once

#include <gmock/gmock.h>

#include <keyrail/core/error.hpp>
#include <string>

namespace keyrail::test {

/// What `body` throws as an E, or a text that says it threw nothing.
template <class E = Error>
std::string error_message(auto body) {
  try {
    body();
  } catch (const E& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace keyrail::test

/// Expects `statement` to throw a keyrail::Error whose message holds `text`.
#define EXPECT_REFUSED(statement, text) \
  EXPECT_THAT(::keyrail::test::error_message([&] { statement; }), ::testing::HasSubstr(text))
