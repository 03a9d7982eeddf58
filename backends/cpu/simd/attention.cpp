// Attention in blocks. Scores are held transposed, a row per key and a lane per query, so softmax
// needs no operation across lanes, and keys and values are multiplied where they lie.
#include <cmath>
#include <limits>

#include "simd/copy.hpp"
#include "simd/loops.hpp"
#include "simd/math.hpp"
#include "threads.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

constexpr int64_t kKeyBlock = 128;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr Whole<float> kWhole;

/// One number for each query of a block.
using PerQuery = std::array<float, kQueryBlock>;

/// A block of queries. Its panels are matrices with a column per query.
class Block {
 public:
  Block(const AttentionJob& job, int64_t first, float* room)
      : job_(job),
        first_(first),
        count_(std::min(kQueryBlock, job.queries - first)),
        columns_(round_up(count_, kLanes<float>)),
        room_(room),
        queries_(load(job.query, job.width)) {}

  int64_t count() const { return count_; }

  /// How many keys any of the queries sees.
  int64_t keys() const { return job_.causal ? std::min(job_.keys, first_ + count_) : job_.keys; }

  /// Calls `body(j)` at the first column of each vector of a panel's row.
  template <class Body>
  HWY_INLINE void for_each_lane_group(const Body& body) const {
    for (int64_t j = 0; j < columns_; j += kLanes<float>) body(j);
  }

  Matrix<float> panel(int64_t rows) {
    return {std::exchange(room_, room_ + rows * kQueryBlock), kQueryBlock};
  }

  /// A new panel with the block's rows of `source` as its columns.
  Matrix<float> load(Matrix<const float> source, int64_t width) {
    const Matrix<float> result = panel(width);
    load_into(result, source, width);
    return result;
  }

  void store(Matrix<float> target, Matrix<float> panel, int64_t width) const {
    copy_matrix(target.from(first_, 0), panel.transposed().view(), count_, width);
  }

  /// result = scale * a[rows, depth] * panel, added to what is there if `adds`.
  void multiply_panel(Matrix<float> result, Matrix<const float> a, Matrix<float> panel,
                      int64_t rows, int64_t depth, float scale, bool adds) const {
    multiply<float>({rows, columns_, depth, a, panel.view(), result,
                     adds ? result.view() : Matrix<const float>{}, scale});
  }

  /// target[rows, width] += scale * panel * the block's rows of `source`.
  void add_outer(Matrix<float> target, Matrix<float> panel, Matrix<const float> source,
                 int64_t rows, int64_t width, float scale) const {
    multiply<float>(
        {rows, width, count_, panel.view(), source.from(first_, 0), target, target.view(), scale});
  }

  /// The scaled and masked scores of `rows` keys from `key` on.
  void score(Matrix<float> scores, int64_t key, int64_t rows) const {
    const bool masked = job_.mask.data != nullptr;
    if (masked) load_into(scores, job_.mask.from(0, key), rows);
    multiply_panel(scores, job_.key.from(key, 0), queries_, rows, job_.width, job_.scale, masked);
    if (!job_.causal) return;
    for (int64_t row = std::max<int64_t>(first_ + 1 - key, 0); row < rows; ++row) {
      const Floats hidden = splat(static_cast<float>(key + row - first_));
      for_each_lane_group([&](int64_t j) {
        const auto earlier = hn::Lt(hn::Iota(Tag<float>(), static_cast<float>(j)), hidden);
        float* at = scores.row(row) + j;
        kWhole.store(hn::IfThenElse(earlier, splat(-kInfinity), kWhole.load(at)), at);
      });
    }
  }

 private:
  void load_into(Matrix<float> panel, Matrix<const float> source, int64_t width) const {
    if (count_ < columns_) std::fill_n(panel.data, width * kQueryBlock, 0.0F);
    copy_matrix(panel, source.from(first_, 0).transposed(), width, count_);
  }

  const AttentionJob& job_;
  int64_t first_;
  int64_t count_;
  int64_t columns_;
  float* room_;
  Matrix<float> queries_;
};

/// What to subtract from scores before exp: `level`, or 0 for a query that has seen only -inf.
HWY_INLINE Floats usable_level(Floats level) {
  return hn::IfThenZeroElse(hn::Eq(level, splat(-kInfinity)), level);
}

HWY_INLINE void scale_column(float* column, int64_t rows, Floats factor) {
  for (; rows > 0; --rows, column += kQueryBlock) {
    kWhole.store(hn::Mul(kWhole.load(column), factor), column);
  }
}

/// Turns one vector of queries' scores into weights relative to their new `peak`, and adds them to
/// `total`. Returns the factor by which earlier weights have shrunk.
[[gnu::flatten]] Floats weigh(float* scores, int64_t rows, float* peak, float* total) {
  const Floats old_peak = kWhole.load(peak);
  Floats new_peak = old_peak;
  for (int64_t i = 0; i < rows; ++i)
    new_peak = hn::Max(new_peak, kWhole.load(scores + i * kQueryBlock));
  const Floats level = usable_level(new_peak);
  Floats sum = splat(0.0F);
  for (; rows > 0; --rows, scores += kQueryBlock) {
    const Floats weight = exp(hn::Sub(kWhole.load(scores), level));
    kWhole.store(weight, scores);
    sum = hn::Add(sum, weight);
  }
  const Floats shrink = exp(hn::Sub(old_peak, level));
  kWhole.store(new_peak, peak);
  kWhole.store(hn::MulAdd(kWhole.load(total), shrink, sum), total);
  return shrink;
}

/// Turns scores into probabilities, and the gradient of those into that of the scores.
[[gnu::flatten]] void differentiate(float* scores, float* gradients, int64_t rows, Floats logsumexp,
                                    Floats expected) {
  const Floats level = usable_level(logsumexp);
  for (; rows > 0; --rows, scores += kQueryBlock, gradients += kQueryBlock) {
    const Floats probability = exp(hn::Sub(kWhole.load(scores), level));
    kWhole.store(probability, scores);
    kWhole.store(hn::Mul(probability, hn::Sub(kWhole.load(gradients), expected)), gradients);
  }
}

void attend_block(const AttentionJob& job, int64_t first, float* room) {
  Block block(job, first, room);
  const Matrix<float> scores = block.panel(kKeyBlock);
  const Matrix<float> mixed = block.panel(job.value_width);
  PerQuery peaks;
  PerQuery totals{};
  peaks.fill(-kInfinity);
  for (int64_t key = 0; key < block.keys(); key += kKeyBlock) {
    const int64_t rows = std::min(kKeyBlock, block.keys() - key);
    block.score(scores, key, rows);
    block.for_each_lane_group([&](int64_t j) {
      const Floats shrink = weigh(scores.data + j, rows, &peaks[j], &totals[j]);
      if (key > 0) scale_column(mixed.data + j, job.value_width, shrink);
    });
    block.multiply_panel(mixed, job.value.from(key, 0).transposed(), scores, job.value_width, rows,
                         1, key > 0);
  }
  block.for_each_lane_group([&](int64_t j) {
    // A query that sees nothing gives zeros.
    Floats total = kWhole.load(&totals[j]);
    total = hn::IfThenElse(hn::Eq(total, splat(0.0F)), splat(1.0F), total);
    scale_column(mixed.data + j, job.value_width, hn::Div(splat(1.0F), total));
    kWhole.store(hn::Add(usable_level(kWhole.load(&peaks[j])), library::log(total)), &peaks[j]);
  });
  std::copy_n(peaks.data(), block.count(), job.logsumexp + first);
  block.store(job.output, mixed, job.value_width);
}

void differentiate_block(const AttentionJob& job, int64_t first, float* room) {
  Block block(job, first, room);
  const Matrix<float> scores = block.panel(kKeyBlock);
  const Matrix<float> score_gradients = block.panel(kKeyBlock);
  const Matrix<float> query_gradients = block.panel(job.width);
  const Matrix<float> gradients = block.load(job.gradient, job.value_width);
  PerQuery logsumexp{};
  PerQuery expected{};  // each query's gradient of its probabilities, averaged by them
  std::copy_n(job.logsumexp + first, block.count(), logsumexp.data());
  for (int64_t i = 0; i < block.count(); ++i) {
    Floats sum = splat(0.0F);
    for_each_vector<float>(job.value_width, [&](int64_t e, auto lanes) {
      sum = hn::MulAdd(lanes.load(job.gradient.row(first + i) + e),
                       lanes.load(job.output.row(first + i) + e), sum);
    });
    expected[i] = sum_of_lanes(sum);
  }
  for (int64_t key = 0; key < block.keys(); key += kKeyBlock) {
    const int64_t rows = std::min(kKeyBlock, block.keys() - key);
    block.score(scores, key, rows);
    block.multiply_panel(score_gradients, job.value.from(key, 0), gradients, rows, job.value_width,
                         1, false);
    block.for_each_lane_group([&](int64_t j) {
      differentiate(scores.data + j, score_gradients.data + j, rows, kWhole.load(&logsumexp[j]),
                    kWhole.load(&expected[j]));
    });
    block.add_outer(job.value_gradient.from(key, 0), scores, job.gradient, rows, job.value_width,
                    1);
    block.add_outer(job.key_gradient.from(key, 0), score_gradients, job.query, rows, job.width,
                    job.scale);
    block.multiply_panel(query_gradients, job.key.from(key, 0).transposed(), score_gradients,
                         job.width, rows, job.scale, key > 0);
  }
  block.store(job.query_gradient, query_gradients, job.width);
}

int64_t room_for(const AttentionJob& job) {
  return (2 * kKeyBlock + 2 * job.width + job.value_width) * kQueryBlock;
}

}  // namespace

void attend(const AttentionJob& job, int64_t first_query) {
  with_stack<float>(room_for(job), [&](float* room) { attend_block(job, first_query, room); });
}

void attention_gradient(const AttentionJob& job) {
  const float zero = 0;
  copy_matrix<float>(job.key_gradient, {&zero, 0, 0}, job.keys, job.width);
  copy_matrix<float>(job.value_gradient, {&zero, 0, 0}, job.keys, job.value_width);
  with_stack<float>(room_for(job), [&](float* room) {
    for (int64_t first = 0; first < job.queries; first += kQueryBlock) {
      differentiate_block(job, first, room);
    }
  });
}

}  // namespace keyrail::cpu::KEYRAIL_ISA
