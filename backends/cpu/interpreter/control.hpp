// The steps that are the same for every instruction set.
#pragma once

#include <algorithm>
#include <keyrail/sdk/error.hpp>
#include <string>
#include <vector>

#include "interpreter/step.hpp"

namespace keyrail::cpu {

inline void load_index(const Step& step, const Frame& frame) {
  auto* out = frame.at<int64_t>(step.out);
  const int64_t columns = frame.columns;
  const int64_t stride = step.column_stride;
  for (int64_t row = 0; row < frame.rows; ++row, out += columns) {
    const int64_t first = frame.cursors[step.in[0].cursor] + row * step.row_stride;
    for (int64_t column = 0; column < columns; ++column) out[column] = first + column * stride;
  }
}

inline void repeat(const Step& step, const Frame& frame) {
  const auto& body = *static_cast<const std::vector<Step>*>(step.detail);
  for (int64_t round = 0; round < step.immediate.integer; ++round) {
    for (const Step& inner : body) inner.run(inner, frame);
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
