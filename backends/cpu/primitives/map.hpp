// Running a program at every position of a space. Other kernels use this for epilogues and copies.
#pragma once

#include "interpreter/routine.hpp"

namespace keyrail::cpu {

class Map {
 public:
  Map(const Program& program, Space space);

  /// The copy from operand 0 of `space` to operand 1.
  static Map copy(Space space);

  /// `origin(slot)` gives the cursor at which each operand begins.
  template <class Origin>
  void run(const kr_scalar* scalars, const Origin& origin) const {
    if (walk_.count() > 1) return run_tiles(scalars, origin);
    routine_.enter(scalars, origin, 0, [&](Cursor* /*cursors*/, Frame& frame) {
      routine_.run(frame, routine_.tiling().rows, routine_.tiling().columns);
    });
  }

  /// Runs a `copy`.
  void run_copy(const void* from, void* to) const;

 private:
  struct Arranged {
    Space space;
  };

  Map(const Program& program, const Arranged& arranged);
  static Arranged arrange(const Program& program, Space space);

  // Out of line, so that a launch on a single tile does not pay to set this one up.
  template <class Origin>
  [[gnu::noinline]] void run_tiles(const kr_scalar* scalars, const Origin& origin) const {
    const Tiling& tiling = routine_.tiling();
    parallel_for(walk_.count(), threads_, [&](Share share) {
      routine_.enter(scalars, origin, 0, [&](Cursor* cursors, Frame& frame) {
        walk_.run(share.begin, share.end, cursors, [&](int64_t down, int64_t across) {
          routine_.run(frame, tiling.rows_at(down), tiling.columns_at(across));
        });
      });
    });
  }

  Routine routine_;
  Walk walk_;
  int threads_;
};

/// The epilogue of a reduction or product as a map: accumulator i is operand `first_slot + i`.
Program epilogue_program(const kr_program& epilogue, int first_slot);

}  // namespace keyrail::cpu
