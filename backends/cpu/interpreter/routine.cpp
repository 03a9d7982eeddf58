#include "interpreter/routine.hpp"

#include <algorithm>

#include "interpreter/translator.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kLargestTile = 1024;
constexpr int64_t kSmallestTile = 16;
constexpr int64_t kSmallestFullTile = 256;  // below this, starting steps costs more than leaving L1
constexpr int64_t kRegisterBudget = 16 * 1024;  // half of L1; operands stream through the rest
constexpr int64_t kLongRow = 256;               // repays the cost of starting each step
constexpr int64_t kTransposedRows = 16;         // a cache line of floats
constexpr int64_t kMostRows = 128;              // bounds the running sum down a column

// Outside any of these, fetching ahead loses.
constexpr int64_t kBeyondCache = 8 << 20;  // bytes of one operand
constexpr std::size_t kStepsThatHideMemory = 3;
constexpr int64_t kMostBytesPerStep = 8 << 10;

void shape_tiles(Tiling& tiling, int64_t elements) {
  const int slots = static_cast<int>(tiling.across.strides.size());
  bool transposed = false;
  bool gaps = false;
  for (int slot = 0; slot < slots; ++slot) {
    transposed |= tiling.is_transposed(slot);
    gaps |= tiling.across.strides[slot] == 1 && tiling.down.strides[slot] != tiling.across.size;
  }
  const int64_t least_rows = transposed ? std::min(kTransposedRows, tiling.down.size) : 1;
  const int64_t most_columns = std::max(elements / least_rows / kSmallestTile, int64_t{1});
  tiling.columns = std::min(tiling.across.size, most_columns * kSmallestTile);
  tiling.rows = std::min({tiling.down.size, elements / tiling.columns, kMostRows});
  if (transposed && tiling.rows < tiling.down.size && tiling.rows > kTransposedRows) {
    tiling.rows -= tiling.rows % kTransposedRows;
  }
  // Long rows are read where they lie, one at a time, rather than copied together.
  if (!transposed && gaps && tiling.columns >= kLongRow) tiling.rows = 1;
}

}  // namespace

void Program::forget_unused(Space& space) const {
  for (int slot = 0; slot < space.operand_count(); ++slot) {
    const bool used = std::ranges::any_of(instructions, [&](const kr_instruction& each) {
      return each.slot == slot && (each.opcode == KR_OP_LOAD || each.opcode == KR_OP_STORE);
    });
    if (used) continue;
    for (Dimension& dim : space.dims) dim.strides[slot] = 0;
  }
}

Routine::Routine(const Program& program, const Space& space)
    : operand_count_(space.operand_count()),
      tiling_{space.dims[space.rank() - 2], space.dims.back()} {
  for (int slot = 0; slot < operand_count_; ++slot) {
    if (space.operands[slot].role == KR_ROLE_INDEX) index_slots_.push_back(slot);
  }
  for (int64_t elements = kLargestTile;; elements /= 2) {
    shape_tiles(tiling_, elements);
    const int64_t tile_bytes = Translator(program, space, *this).translate();
    if (tile_bytes <= kRegisterBudget || elements == kSmallestFullTile) break;
  }
  const bool has_gaps = std::ranges::contains(tiling_.across.strides, 2);  // moving takes longer
  if (steps_.size() >= kStepsThatHideMemory - (has_gaps ? 1 : 0)) find_streams(space);
}

void Routine::find_streams(const Space& space) {
  int64_t widest = 0;
  int64_t bytes_per_step = 0;
  for (int slot = 0; slot < operand_count_; ++slot) {
    const Operand& operand = space.operands[slot];
    const int64_t stride = tiling_.across.strides[slot];
    const bool is_one_run =
        tiling_.rows == 1 ? stride >= 1 && stride <= 4 : tiling_.is_contiguous(slot);
    if (operand.role == KR_ROLE_INDEX || !is_one_run) continue;
    const int64_t spacing = stride * sdk::size_of(operand.dtype);
    const int64_t bytes = tiling_.rows * tiling_.columns * spacing;
    streams_.push_back({slot, bytes, round_up(divide_up(bytes, std::ssize(steps_)), kCacheLine)});
    widest = std::max(widest, spacing);
    bytes_per_step += streams_.back().bytes_per_step;
  }
  if (widest * space.numel() < kBeyondCache || bytes_per_step > kMostBytesPerStep) streams_.clear();
}

// Only a few steps touch memory, which would lie idle during the others.
void Routine::run_fetching_ahead(const Frame& frame) const {
  int64_t done = 0;
  for (const Step& step : steps_) {
    for (const Stream& stream : streams_) {
      const Cursor next_tile = frame.cursors[stream.slot] + stream.tile_bytes;
      const int64_t end = std::min((done + 1) * stream.bytes_per_step, stream.tile_bytes);
      for (int64_t at = done * stream.bytes_per_step; at < end; at += kCacheLine)
        __builtin_prefetch(pointer_at<void>(next_tile + at), 0, 2);
    }
    step.run(step, frame);
    ++done;
  }
}

}  // namespace keyrail::cpu
