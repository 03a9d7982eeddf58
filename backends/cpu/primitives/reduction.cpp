#include "primitives/reduction.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace keyrail::cpu {
namespace {

constexpr int64_t kTilesInSequence = 32;  // more are split in halves and joined pairwise
constexpr int64_t kEnoughTasks = 64;
constexpr int64_t kWorkPerChunk = 64 * 1024;
constexpr int64_t kLeastPerChunk = 32;  // elements per total, so that partial totals stay few

/// How many operands would be read element by element along this dimension.
int64_t scattered_operands(const Space& space, const Dimension& dim) {
  int64_t count = 0;
  for (int slot = 0; slot < space.operand_count(); ++slot) {
    if (space.operands[slot].role != KR_ROLE_INDEX && dim.strides[slot] > 1) ++count;
  }
  return count;
}

}  // namespace

Reduction::Reduction(const Program& program, Space kept, Space reduced)
    : Reduction(program, make_plan(program, std::move(kept), std::move(reduced))) {}

Reduction::Plan Reduction::make_plan(const Program& program, Space kept, Space reduced) {
  for (Space* group : {&kept, &reduced}) {
    program.forget_unused(*group);
    group->merge();
  }
  const auto badness = [&](const Dimension& dim) {
    return std::tuple(dim.size == 1, scattered_operands(kept, dim),
                      -std::min(dim.size, kUniformCopies));
  };
  Tiles tiles = Tiles::kKeptByReduced;
  if (badness(kept.dims.back()) < badness(reduced.dims.back())) {
    tiles = Tiles::kReducedByKept;
  } else if (reduced.rank() > 1) {
    tiles = Tiles::kReducedByReduced;
  }
  return {std::move(kept), std::move(reduced), tiles};
}

Space Reduction::tiled_space(const Plan& plan) {
  Space space = plan.kept;
  const auto at = space.dims.end() - (plan.tiles == Tiles::kReducedByKept ? 1 : 0);
  space.dims.insert(at, plan.reduced.dims.begin(), plan.reduced.dims.end());
  return space;
}

Reduction::Reduction(const Program& program, const Plan& plan)
    : routine_(program, tiled_space(plan)),
      tiles_(plan.tiles),
      operand_count_(plan.kept.operand_count()),
      outputs_(plan.kept.numel()),
      row_outputs_(plan.kept.dims.back().size),
      blocks_(plan.kept.slice(0, plan.kept.rank() - 1)) {
  const Tiling& tiling = routine_.tiling();
  const bool by_column = tiles_ == Tiles::kReducedByKept;
  const int tiled = tiles_ == Tiles::kReducedByReduced ? 2 : 1;
  if (tiled == 1) block_outputs_ = by_column ? tiling.columns : tiling.rows;
  blocks_.add_axis(plan.kept.dims.back(), block_outputs_);
  reduced_tiles_ = Walk(plan.reduced.slice(0, plan.reduced.rank() - tiled));
  if (tiles_ != Tiles::kKeptByReduced) reduced_tiles_.add_axis(tiling.down, tiling.rows);
  if (!by_column) reduced_tiles_.add_axis(tiling.across, tiling.columns);

  const int64_t length = plan.reduced.numel();
  const int64_t work = outputs_ * length * routine_.cost();
  threads_ = useful_threads(work);
  const int64_t most_chunks = std::min({kEnoughTasks / blocks_.count(), work / kWorkPerChunk,
                                        length / kLeastPerChunk, reduced_tiles_.count()});
  while (2 * chunks_ <= most_chunks) chunks_ *= 2;

  totals_ = partials_ = block_totals_ = {0};
  for (const Accumulated& each : accumulated()) {
    const Folds folds = isa().folds(each.combiner, each.type);
    const int64_t size = sdk::size_of(register_type(each.type));
    kinds_.push_back({by_column ? folds.each_column : folds.each_row, folds.each_column, size});
    const auto extend = [&](std::vector<int64_t>& offsets, int64_t count) {
      offsets.push_back(offsets.back() + round_up(count * size, kCacheLine));
    };
    extend(totals_, outputs_);
    extend(partials_, chunks_ * outputs_);
    extend(block_totals_, block_outputs_);
  }
}

inline void Reduction::fold_tile(Frame& frame, int64_t rows, int64_t columns, Target target,
                                 bool fresh) const {
  routine_.run(frame, rows, columns);
  if (tiles_ == Tiles::kReducedByReduced) columns *= std::exchange(rows, 1);
  for (std::size_t i = 0; i < kinds_.size(); ++i) {
    const void* tile = frame.at<void>(accumulated()[i].place);
    kinds_[i].fold_tile(total_at(target, i), tile, rows, columns, fresh);
  }
}

// Folds `tiles` into one block of `width` totals. The cursors at which that block starts lie just
// after the operands' own.
void Reduction::accumulate(Share tiles, int64_t width, Cursor* cursors, Frame& frame,
                           Target target) const {
  if (tiles.end - tiles.begin > kTilesInSequence) {
    const int64_t middle = std::midpoint(tiles.begin, tiles.end);
    accumulate({tiles.begin, middle, 0}, width, cursors, frame, target);
    with_stack<std::byte>(block_totals_.back(), [&](const std::byte* stack) {
      const Target half{cursor_at(stack), block_totals_.data(), 0};
      accumulate({middle, tiles.end, 0}, width, cursors, frame, half);
      for (std::size_t i = 0; i < kinds_.size(); ++i) {
        kinds_[i].fold_partials(total_at(target, i), total_at(half, i), 1, width, false);
      }
    });
    return;
  }
  const Tiling& tiling = routine_.tiling();
  bool fresh = true;
  for (int slot = 0; slot < operand_count_; ++slot) cursors[slot] = cursors[operand_count_ + slot];
  reduced_tiles_.run(tiles.begin, tiles.end, cursors, [&](int64_t outer, int64_t inner) {
    const bool by_column = tiles_ == Tiles::kReducedByKept;
    const int64_t rows =
        tiles_ == Tiles::kKeptByReduced ? width : tiling.rows_at(by_column ? inner : outer);
    const int64_t columns = by_column ? width : tiling.columns_at(inner);
    fold_tile(frame, rows, columns, target, std::exchange(fresh, false));
  });
}

[[gnu::noinline]] void Reduction::run_blocks(const kr_launch& launch, Cursor totals,
                                             Cursor scratch) const {
  const auto origin = [&](int slot) { return cursor_at(launch.buffers[slot]); };
  const int64_t blocks = blocks_.count();
  const int64_t row_blocks = divide_up(row_outputs_, block_outputs_);
  // Tasks follow the order of memory, as a map's tiles do.
  const bool chunks_outermost = tiles_ == Tiles::kReducedByKept || chunks_ == 1;
  parallel_for(chunks_ * blocks, threads_, [&](Share share) {
    routine_.enter(launch.scalars, origin, 2 * operand_count_, [&](Cursor* cursors, Frame& frame) {
      Cursor* block_cursors = cursors + operand_count_;
      Cursor* origins = block_cursors + operand_count_;
      std::copy_n(cursors, operand_count_, origins);
      for (int64_t task = share.begin; task < share.end;) {
        const int64_t chunk = chunks_outermost ? task / blocks : task % chunks_;
        const int64_t block = chunks_outermost ? task % blocks : task / chunks_;
        const int64_t count = chunks_outermost ? std::min(blocks - block, share.end - task) : 1;
        const Share tiles = share_of(reduced_tiles_.count(), chunks_, chunk);
        Target target = chunks_ == 1 ? Target{totals, totals_.data(), 0}
                                     : Target{scratch, partials_.data(), chunk * outputs_};
        target.first += block / row_blocks * row_outputs_ + block % row_blocks * block_outputs_;
        std::copy_n(origins, operand_count_, block_cursors);
        blocks_.run(block, block + count, block_cursors, [&](int64_t /*outer*/, int64_t inner) {
          const int64_t width = std::min(block_outputs_, row_outputs_ - inner * block_outputs_);
          accumulate(tiles, width, cursors, frame, target);
          target.first += width;
        });
        task += count;
      }
    });
  });
  if (chunks_ == 1) return;
  for (std::size_t i = 0; i < kinds_.size(); ++i) {
    kinds_[i].fold_partials(total_at({totals, totals_.data(), 0}, i),
                            total_at({scratch, partials_.data(), 0}, i), chunks_, outputs_, true);
  }
}

void Reduction::run(const kr_launch& launch, Cursor totals, Cursor scratch) const {
  if (blocks_.count() > 1 || reduced_tiles_.count() > 1) return run_blocks(launch, totals, scratch);
  const auto origin = [&](int slot) { return cursor_at(launch.buffers[slot]); };
  routine_.enter(launch.scalars, origin, 0, [&](Cursor* /*cursors*/, Frame& frame) {
    const Tiling& tiling = routine_.tiling();
    fold_tile(frame, tiling.rows, tiling.columns, {totals, totals_.data(), 0}, true);
  });
}

}  // namespace keyrail::cpu
