// The steps that are the same for every instruction set.
#pragma once

#include <algorithm>
#include <cstring>
#include <keyrail/sdk/error.hpp>
#include <string>

#include "interpreter/step.hpp"

namespace keyrail::cpu {

/// Whether a NEXT would leave its variable as it is. Its `immediate` is the size of an element.
inline bool is_settled(const Step& update, const Frame& frame) {
  return update.in[0].mask != 0 &&
         std::memcmp(frame.at<void>(update.out), frame.at<void>(update.in[0]),
                     frame.count * update.immediate.integer) == 0;
}

/// After a round that changes no variable, no later one would.
inline void repeat(const Step& step, const Frame& frame) {
  const auto& [steps, updates] = *static_cast<const LoopBody*>(step.detail);
  for (int64_t round = 0; round < step.immediate.integer; ++round) {
    for (const Step& inner : steps) inner.run(inner, frame);
    if (std::ranges::all_of(updates, [&](const Step& each) { return is_settled(each, frame); }))
      return;
    for (const Step& update : updates) update.run(update, frame);
  }
}

/// Throws if a CHECK fails anywhere in the tile. `values` is what its message quotes, or null.
inline void check_tile(const Step& step, const Frame& frame, const int64_t* values) {
  const auto* holds = frame.at<const std::int32_t>(step.in[0]);
  const int64_t count = step.in[0].mask == 0 ? 1 : frame.count;
  std::int32_t all = 1;
  for (int64_t i = 0; i < count; ++i) all &= holds[i];
  if (all != 0) return;

  const auto code = static_cast<kr_code>(step.immediate.integer);
  const auto& message = *static_cast<const std::string*>(step.detail);
  if (values == nullptr) throw sdk::Error(code, message);
  const int64_t first = std::find(holds, holds + count, 0) - holds;
  throw sdk::check_error(code, message, values[first & step.in[1].mask]);
}

inline void check(const Step& step, const Frame& frame) { check_tile(step, frame, nullptr); }

inline void check_with_value(const Step& step, const Frame& frame) {
  check_tile(step, frame, frame.at<const int64_t>(step.in[1]));
}

}  // namespace keyrail::cpu
