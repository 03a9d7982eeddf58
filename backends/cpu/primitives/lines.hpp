// The frame of the kernels that work on one line of elements at a time.
#pragma once

#include <array>

#include "threads.hpp"
#include "walk.hpp"

namespace keyrail::cpu {

/// A space of up to three operands, as lines along its last dimension.
class Lines {
 public:
  using Cursors = std::array<Cursor, 3>;

  explicit Lines(Space space)
      : line_(space.pop()), walk_(space), operand_count_(space.operand_count()) {}

  int64_t count() const { return walk_.count(); }
  const Dimension& line() const { return line_; }

  /// Calls `visit(cursors)` at the start of each line of the share.
  template <class Visit>
  void run(sdk::Launch launch, Share share, const Visit& visit) const {
    Cursors cursors{};
    for (int slot = 0; slot < operand_count_; ++slot)
      cursors[slot] = cursor_at(launch.buffer(slot));
    walk_.run(share.begin, share.end, cursors.data(), [&](int64_t, int64_t) { visit(cursors); });
  }

 private:
  Dimension line_;
  Walk walk_;
  int operand_count_;
};

}  // namespace keyrail::cpu
