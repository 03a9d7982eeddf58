// A program, translated into steps for one shape of tile.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "interpreter/step.hpp"
#include "threads.hpp"

namespace keyrail::cpu {

/// A program that can be edited. Its messages are still borrowed.
struct Program {
  std::vector<kr_instruction> instructions;
  const char* const* messages = nullptr;

  static Program of(const kr_program& program) {
    return {{program.instructions, program.instructions + program.count}, program.messages};
  }

  /// Appends an instruction and returns its value.
  int add(kr_opcode opcode, kr_dtype type, int slot = -1, int a = -1, int b = -1) {
    instructions.push_back({opcode, type, a, b, -1, slot, {}});
    return static_cast<int>(instructions.size()) - 1;
  }

  /// Sets to 0 the strides of operands that no instruction names, lest they sway the tiling.
  void forget_unused(Space& space) const;
};

/// The two dimensions that tiles cut, and how much of each a whole tile takes.
struct Tiling {
  Dimension down;
  Dimension across;
  int64_t rows = 1;
  int64_t columns = 1;

  /// Whether a tile of this operand is one run of memory.
  bool is_contiguous(int slot) const {
    return (columns == 1 || across.strides[slot] == 1) &&
           (rows == 1 || (columns == across.size && down.strides[slot] == columns));
  }

  /// Whether this operand is better read down the columns.
  bool is_transposed(int slot) const {
    return down.size > 1 && down.strides[slot] == 1 && across.strides[slot] > 1;
  }

  int64_t rows_at(int64_t tile) const { return std::min(rows, down.size - tile * rows); }
  int64_t columns_at(int64_t tile) const { return std::min(columns, across.size - tile * columns); }
};

/// A value that an ACCUMULATE instruction hands to its reduction.
struct Accumulated {
  Place place;
  int slot;
  kr_dtype type;
  kr_combiner combiner;
};

class Routine {
 public:
  /// Picks tiles over the last two dimensions of `space` whose registers fit the L1 cache.
  Routine(const Program& program, const Space& space);

  const Tiling& tiling() const { return tiling_; }
  const std::vector<Accumulated>& accumulated() const { return accumulated_; }
  /// The work per element, as `useful_threads` counts it.
  int64_t cost() const { return cost_; }

  /// Calls `body(cursors, frame)` with this thread's registers, after computing the uniform values.
  /// `origin(slot)` gives each operand's first cursor; there is room for `spare` more after them.
  template <class Origin, class Body>
  void enter(const kr_scalar* scalars, const Origin& origin, int spare, const Body& body) const {
    const int64_t words = register_bytes_ / int64_t{sizeof(Cursor)};
    with_stack<Cursor>(words + 1 + operand_count_ + spare, [&](Cursor* stack) {
      Cursor* cursors = stack + words + 1;
      cursors[Place::kRegisters] = cursor_at(stack);
      for (int slot = 0; slot < operand_count_; ++slot) cursors[slot] = origin(slot);
      for (const int slot : index_slots_) cursors[slot] = 0;
      Frame frame{cursors, scalars, 1, kUniformCopies, kUniformCopies};
      for (const Step& step : uniform_steps_) step.run(step, frame);
      body(cursors, frame);
    });
  }

  /// Runs the program on the tile at the frame's cursors.
  void run(Frame& frame, int64_t rows, int64_t columns) const {
    frame.rows = rows;
    frame.columns = columns;
    frame.count = rows * columns;
    if (!streams_.empty()) return run_fetching_ahead(frame);
    for (const Step& step : steps_) step.run(step, frame);
  }

 private:
  friend class Translator;

  /// An operand whose tiles follow one another in memory.
  struct Stream {
    int slot;
    int64_t tile_bytes;
    int64_t bytes_per_step;
  };

  void find_streams(const Space& space);
  void run_fetching_ahead(const Frame& frame) const;

  std::vector<Step> uniform_steps_;
  std::vector<Step> steps_;
  std::vector<int> index_slots_;
  std::vector<Stream> streams_;
  int64_t register_bytes_ = 0;
  int operand_count_;
  int64_t cost_ = 0;
  Tiling tiling_;
  std::vector<Accumulated> accumulated_;
  std::list<LoopBody> loop_bodies_;  // in lists, as steps point at them
  std::list<std::vector<Link>> chains_;
  std::list<std::string> messages_;
};

}  // namespace keyrail::cpu
