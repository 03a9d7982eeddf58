#pragma once

#include <array>
#include <keyrail/autograd/pass_cache.hpp>

#include "record.hpp"

namespace keyrail::capturing {

/// The launches of one backward pass, in a form that can be added to any record.
struct Fragment {
  /// In one of its own new buffers, or near an input of the pass.
  struct Place {
    enum class Kind : std::uint8_t { kNone, kNew, kInput };

    Kind kind;
    int index;
    int64_t offset;  ///< in bytes from the buffer's start, or from the input's first element
  };

  struct Result {
    int buffer;  ///< -1 for an undefined gradient
    Geometry geometry;
    int64_t numel;
    DType dtype;
  };

  /// Whether it does what a pass with this signature would.
  bool fits(const autograd::Signature& other) const;

  std::array<std::uint64_t, 4> circumstances;
  std::vector<int64_t> signature;
  std::vector<Place> inputs;  ///< each from the first input on the same storage

  std::vector<Ref<Route>> steps;
  std::vector<Place> uses;
  std::vector<kr_scalar> scalars;
  std::vector<int64_t> buffer_bytes;
  std::vector<Result> results;
  std::vector<int> applied;
};

}  // namespace keyrail::capturing
