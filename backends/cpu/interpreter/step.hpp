// The interpreter's unit of work: one instruction applied to one tile of elements.
#pragma once

#include <keyrail/sdk/program.h>

#include <array>
#include <cstdint>
#include <keyrail/sdk/dtype.hpp>
#include <optional>
#include <type_traits>
#include <vector>

#include "walk.hpp"

namespace keyrail::cpu {

/// A value that is the same everywhere is held this many times, enough for the widest vector.
inline constexpr int64_t kUniformCopies = 16;

/// In a register a bool is an int32 of 0 or 1, so that it lines up with the lanes that it selects.
constexpr kr_dtype register_type(kr_dtype dtype) {
  return dtype == KR_BOOL ? KR_INT32 : sdk::widened(dtype);
}

template <class T>
using Register = decltype(+T{});

/// Like `sdk::visit_dtype`, for the four types that registers have.
template <class Visitor>
decltype(auto) visit_register(kr_dtype dtype, Visitor&& visitor) {
  switch (register_type(dtype)) {  // NOLINT(bugprone-branch-clone): the template arguments differ
    case KR_INT32: return visitor.template operator()<std::int32_t>();
    case KR_INT64: return visitor.template operator()<std::int64_t>();
    case KR_FLOAT32: return visitor.template operator()<float>();
    default: return visitor.template operator()<double>();
  }
}

/// Where a tile of values lies: in a register, or in an operand itself.
struct Place {
  static constexpr std::int32_t kRegisters = -1;

  std::int32_t cursor = kRegisters;  // or the slot of an operand
  std::int32_t offset = 0;           // in bytes
  std::int32_t mask = -1;            // for element indices: 0 rereads a uniform value's copies
};

/// What changes from tile to tile.
struct Frame {
  const Cursor* cursors;  // cursors[Place::kRegisters] is the thread's registers
  const kr_scalar* scalars;
  int64_t rows;
  int64_t columns;
  int64_t count;  // rows * columns

  template <class T>
  T* at(Place place) const {
    return pointer_at<T>(cursors[place.cursor] + place.offset);
  }
};

struct Step {
  using Run = void (*)(const Step& step, const Frame& frame);

  Run run = nullptr;
  Place out;
  std::array<Place, 4> in;
  int64_t row_stride = 0;  // of the operand that is loaded or stored
  int64_t column_stride = 0;
  kr_scalar immediate{};
  const void* detail = nullptr;  // the body of a REPEAT, the message of a CHECK
};

/// Where a link finds an argument: in the last link's result, or in memory.
enum class Source : std::uint8_t { kTile, kUniform, kCarried };
using Sources = std::array<Source, 3>;

/// One instruction of a chain, which is a step of several. See chain.hpp.
struct Link {
  using Code = void (*)();  // its true type has the vectors of an instruction set

  Code on_block = nullptr;
  Code on_vector = nullptr;
  std::array<Place, 3> places = {};  // of its arguments, or of what it stores
  bool is_last = false;
};

struct LoopBody {
  std::vector<Step> steps;
  std::vector<Step> updates;   // its NEXT instructions
  std::optional<Place> guard;  // flags, without which no variable changes
  std::size_t steps_to_guard = 0;
};

}  // namespace keyrail::cpu
