// The steps that are the same for every instruction set.
#pragma once

#include <algorithm>
#include <cstring>
#include <keyrail/sdk/error.hpp>
#include <numeric>
#include <span>
#include <string>

#include "interpreter/step.hpp"

namespace keyrail::cpu {

/// Whether a NEXT would leave its variable as it is. Its `immediate` is the size of an element.
inline bool is_settled(const Step& update, const Frame& frame) {
  return update.in[0].mask != 0 &&
         std::memcmp(frame.at<void>(update.out), frame.at<void>(update.in[0]),
                     frame.count * update.immediate.integer) == 0;
}

inline bool has_any(Place flags, const Frame& frame) {
  const auto* first = frame.at<const std::int32_t>(flags);
  return std::reduce(first, first + (flags.mask == 0 ? 1 : frame.count), 0, std::bit_or()) != 0;
}

/// After a round that changes no variable, no later one would. A guard tells so beforehand.
inline void repeat(const Step& step, const Frame& frame) {
  const LoopBody& body = *static_cast<const LoopBody*>(step.detail);
  const auto run = [&](std::span<const Step> steps) {
    for (const Step& each : steps) each.run(each, frame);
  };
  const auto stays = [&](const Step& update) { return is_settled(update, frame); };
  for (int64_t round = 0; round < step.immediate.integer; ++round) {
    run(std::span(body.steps).first(body.steps_to_guard));
    if (body.guard && !has_any(*body.guard, frame)) return;
    run(std::span(body.steps).subspan(body.steps_to_guard));
    if (!body.guard && std::ranges::all_of(body.updates, stays)) return;
    run(body.updates);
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
