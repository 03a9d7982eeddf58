// Accumulating a program's values over some dimensions, into dense arrays of totals.
#pragma once

#include <vector>

#include "interpreter/routine.hpp"
#include "isa.hpp"

namespace keyrail::cpu {

/// The order of every addition depends on the shape alone, never on the number of threads.
class Reduction {
 public:
  /// `kept` and `reduced` are the two groups of dimensions, over the same operands.
  Reduction(const Program& program, Space kept, Space reduced);

  const std::vector<Accumulated>& accumulated() const { return routine_.accumulated(); }
  int64_t scratch_bytes() const { return chunks_ == 1 ? 0 : partials_.back(); }

  /// Bytes from the start of all totals to those of `accumulated()[index]`, or to their end.
  int64_t totals_offset(std::size_t index) const { return totals_[index]; }

  /// Fills `totals`, with values as registers hold them.
  void run(const kr_launch& launch, Cursor totals, Cursor scratch) const;

 private:
  /// Which dimensions give a tile its rows and its columns.
  enum class Tiles { kKeptByReduced, kReducedByKept, kReducedByReduced };

  struct Plan {
    Space kept;
    Space reduced;
    Tiles tiles;
  };

  /// Where the totals of one block go: `first` elements into the arrays at `base + offsets[i]`.
  struct Target {
    Cursor base;
    const int64_t* offsets;
    int64_t first;
  };

  struct Total {
    Fold fold_tile;
    Fold fold_partials;
    int64_t size;
  };

  Reduction(const Program& program, const Plan& plan);
  static Plan make_plan(const Program& program, Space kept, Space reduced);
  static Space tiled_space(const Plan& plan);

  void* total_at(Target target, std::size_t index) const {
    return pointer_at<void>(target.base + target.offsets[index] +
                            target.first * kinds_[index].size);
  }
  void fold_tile(Frame& frame, int64_t rows, int64_t columns, Target target, bool fresh) const;
  void accumulate(Share tiles, int64_t width, Cursor* cursors, Frame& frame, Target target) const;
  void run_blocks(const kr_launch& launch, Cursor totals, Cursor scratch) const;

  Routine routine_;
  Tiles tiles_;
  int operand_count_;
  int64_t outputs_;
  int64_t row_outputs_ = 1;    // along the last kept dimension
  int64_t block_outputs_ = 1;  // how many of those a tile adds to
  Walk blocks_;
  Walk reduced_tiles_;
  int64_t chunks_ = 1;  // parts of the reduced range, when blocks are too few to share out
  int threads_;
  std::vector<Total> kinds_;
  std::vector<int64_t> totals_;        // offsets of each accumulator's totals,
  std::vector<int64_t> partials_;      // of its chunks' totals,
  std::vector<int64_t> block_totals_;  // and of one block's
};

}  // namespace keyrail::cpu
