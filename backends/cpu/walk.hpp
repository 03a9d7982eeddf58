// Iteration spaces, and visiting their positions in order with one cursor per operand.
#pragma once

#include <array>
#include <cstdint>
#include <keyrail/sdk/kernel.hpp>
#include <vector>

namespace keyrail::cpu {

using std::int64_t;

/// An address in memory or, for an INDEX operand, the index itself.
using Cursor = std::intptr_t;

inline Cursor cursor_at(const void* data) { return reinterpret_cast<Cursor>(data); }
inline Cursor cursor_at(kr_buffer buffer) { return cursor_at(buffer.handle) + buffer.offset; }

template <class T>
T* pointer_at(Cursor cursor) {
  return reinterpret_cast<T*>(cursor);  // NOLINT(performance-no-int-to-ptr)
}

struct Operand {
  kr_dtype dtype;
  kr_role role = KR_ROLE_INPUT;
  bool is_separate = false;  // an output that is never also an input
};

struct Dimension {
  int64_t size;
  std::vector<int64_t> strides;  // one per operand, in elements
};

/// A primitive's sizes and strides, in a form that can be kept and rearranged.
struct Space {
  std::vector<Operand> operands;
  std::vector<Dimension> dims;

  static Space of(const kr_primitive& primitive);

  int rank() const { return static_cast<int>(dims.size()); }
  int operand_count() const { return static_cast<int>(operands.size()); }
  int64_t numel() const;

  /// Dimensions [begin, end) only.
  Space slice(int begin, int end) const;
  /// Adds an operand that is dense in row-major order, and returns its slot.
  int add_dense(Operand operand);
  bool is_dense(int slot) const;
  /// Drops dimensions of size 1 and joins neighbours where every operand allows. One remains.
  void merge();
  /// Puts dimensions of size 1 in front, until there are `rank`.
  void pad(int rank);
  /// Removes the last dimension and returns it.
  Dimension pop();
};

class Walk {
 public:
  Walk() = default;
  /// Visits every position of `space`.
  explicit Walk(const Space& space);

  /// Adds an innermost axis that crosses `dim` in steps of `block` elements.
  void add_axis(const Dimension& dim, int64_t block);

  int64_t count() const { return count_; }

  /// Calls `visit(outer, inner)` for positions [begin, end), with the indices along the last two
  /// axes. `cursors` start at position 0 and are kept up to date; they end anywhere.
  template <class Visit>
  void run(int64_t begin, int64_t end, Cursor* cursors, const Visit& visit) const {
    if (begin >= end) return;
    const int last = static_cast<int>(sizes_.size()) - 1;
    std::array<int64_t, KR_MAX_RANK + 4> position;  // seek fills it
    seek(begin, position.data(), cursors);
    for (int64_t left = end - begin;;) {
      visit(position[last - 1], position[last]);
      if (--left == 0) return;
      int axis = last;
      for (; ++position[axis] == sizes_[axis]; --axis) position[axis] = 0;
      const int64_t* jumps = &jumps_[axis * units_.size()];
      for (std::size_t slot = 0; slot < units_.size(); ++slot) cursors[slot] += jumps[slot];
    }
  }

 private:
  void seek(int64_t index, int64_t* position, Cursor* cursors) const;

  std::vector<int64_t> units_;  // per operand: what one element adds to its cursor
  std::vector<int64_t> sizes_;  // per axis
  std::vector<int64_t> steps_;  // per axis and operand
  std::vector<int64_t> jumps_;  // the same, but also rewinding the axes inside
  int64_t count_ = 1;
};

}  // namespace keyrail::cpu
