// A Fourier transform as passes along dimensions, whose lines the threads share.
#include <cmath>
#include <complex>
#include <numbers>

#include "isa.hpp"
#include "library/library.hpp"
#include "operators/layouts.hpp"

namespace keyrail::cpu {
namespace {

using Kind = FourierJob::Kind;
using Strides = std::vector<int64_t>;

bool is_complex(const sdk::Tensor& tensor) { return tensor.dtype >= KR_COMPLEX64; }

/// In real numbers.
Strides real_strides(sdk::Integers strides, bool is_complex) {
  Strides result;
  for (const int64_t stride : strides) result.push_back(is_complex ? 2 * stride : stride);
  return result;
}

class Pass {
 public:
  Pass(Kind kind, kr_dtype part, double factor, sdk::Integers sizes, int64_t dim,
       const Strides& from, const Strides& to)
      : threads_(useful_threads(kWorkPerPoint * sdk::product(sizes))) {
    Space others{{{part}, {part}}, {}};
    for (int64_t d = 0; d < std::ssize(sizes); ++d) {
      if (d != dim) others.dims.push_back({sizes[d], {from[d], to[d]}});
    }
    std::ranges::stable_sort(others.dims, std::greater(),
                             [](const Dimension& each) { return each.strides[1]; });
    others.merge();
    // Lanes take the innermost lines, unless those are too few to fill them.
    if (others.dims.back().size < kLanes / 2)
      std::swap(*std::ranges::max_element(others.dims, {}, &Dimension::size), others.dims.back());
    const Dimension lines = others.pop();
    const bool fills_lanes = lines.size * others.numel() >= kLanes * threads_;
    block_ = fills_lanes
                 ? kLanes * std::clamp<int64_t>(kPointsPerJob / (kLanes * sizes[dim]), 1, 64)
                 : divide_up(lines.size, threads_);
    walk_ = Walk(others);
    walk_.add_axis(lines, block_);
    job_ = {kind,
            part == KR_FLOAT64,
            factor,
            sizes[dim],
            lines.size,
            {nullptr, from[dim], lines.strides[0]},
            {nullptr, to[dim], lines.strides[1]}};
  }

  void run(const void* input, void* output) const {
    parallel_for(walk_.count(), threads_, [&](Share share) {
      std::array cursors{cursor_at(input), cursor_at(output)};
      walk_.run(share.begin, share.end, cursors.data(), [&](int64_t /*outer*/, int64_t block) {
        FourierJob job = job_;
        job.lines = std::min(block_, job_.lines - block * block_);
        job.input.data = pointer_at<void>(cursors[0]);
        job.output.data = pointer_at<void>(cursors[1]);
        isa().transform_lines(job);
      });
    });
  }

 private:
  static constexpr int64_t kLanes = 16;
  static constexpr int64_t kWorkPerPoint = 16;
  static constexpr int64_t kPointsPerJob = 4096;

  int threads_;
  int64_t block_;
  Walk walk_;
  FourierJob job_;
};

/// (self, dim, normalization[, forward | last_dim_size]) -> transformed
class Fourier final : public ScratchKernel {
 public:
  explicit Fourier(const sdk::Call& call) {
    const sdk::Tensor input = call.tensor(0);
    const sdk::Tensor output = call.output(0);
    const bool from_real = !is_complex(input);
    const bool to_real = !is_complex(output);
    const sdk::Tensor& signal = to_real ? output : input;
    const sdk::Tensor& spectrum = to_real ? input : output;
    const kr_dtype part = spectrum.dtype == KR_COMPLEX64 ? KR_FLOAT32 : KR_FLOAT64;
    std::vector<int64_t> dims;
    double points = 1;
    for (const int64_t dim : call.integers(1)) {
      dims.push_back((dim + input.rank()) % input.rank());
      points *= static_cast<double>(signal.sizes[dims.back()]);
    }
    // The halved dimension is the last one given. Its pass is next to the real side.
    if (from_real) std::ranges::reverse(dims);
    const Strides last = real_strides(output.strides, !to_real);
    Strides between = last;
    if (to_real && dims.size() > 1) {
      between = real_strides(dense_strides(input.sizes, memory_order(output)), true);
      scratch_ = reserve(2 * input.numel() * sdk::size_of(part));
    }
    for (const int64_t dim : dims) {
      const bool is_first = passes_.empty();
      const bool is_last = passes_.size() + 1 == dims.size();
      Kind kind = from_real || (!to_real && call.flag(3)) ? Kind::kForward : Kind::kInverse;
      if (from_real && is_first) kind = Kind::kFromReal;
      if (to_real && is_last) kind = Kind::kToReal;
      passes_.emplace_back(
          kind, part, is_first ? std::pow(points, -0.5 * static_cast<double>(call.integer(2))) : 1,
          kind >= Kind::kFromReal ? signal.sizes : spectrum.sizes, dim,
          is_first ? real_strides(input.strides, !from_real) : between, is_last ? last : between);
    }
  }

  void launch(sdk::Launch launch) override {
    const std::byte* input = launch.data(0);
    for (const Pass& pass : passes_) {
      std::byte* output =
          scratch_ && &pass != &passes_.back() ? scratch_->in(launch) : launch.data(1);
      pass.run(input, output);
      input = output;
    }
  }

 private:
  std::vector<Pass> passes_;
  std::optional<Region> scratch_;
};

/// Too few lines to fill the lanes: each is folded into a matrix, whose columns are transformed,
/// turned by roots of unity, and transformed along the rows.
template <class T>
class FoldedFourier final : public ScratchKernel {
 public:
  FoldedFourier(const sdk::Call& call, int64_t dim, int64_t rows)
      : rows_(rows),
        columns_(call.tensor(0).sizes[dim] / rows),
        lines_(call.tensor(0).numel() / columns_),
        scratch_(reserve(2 * call.tensor(0).numel() * int64_t{sizeof(T)})) {
    const auto folded = [&](Strides list, int64_t row, int64_t column) {
      list.erase(list.begin() + dim);
      list.insert(list.end(), {row, column});
      return list;
    };
    const sdk::Tensor input = call.tensor(0);
    const Strides from = real_strides(input.strides, true);
    const Strides to = real_strides(call.output(0).strides, true);
    const Strides sizes = folded({input.sizes.begin(), input.sizes.end()}, rows_, columns_);
    const int rank = static_cast<int>(sizes.size());
    const Strides between = real_strides(dense_strides(sizes, row_major(rank)), true);
    const Kind kind = call.flag(3) ? Kind::kForward : Kind::kInverse;
    const kr_dtype part = sizeof(T) == sizeof(float) ? KR_FLOAT32 : KR_FLOAT64;
    const auto points = static_cast<double>(rows_ * columns_);
    passes_.emplace_back(kind, part, std::pow(points, -0.5 * static_cast<double>(call.integer(2))),
                         sizes, rank - 2, folded(from, columns_ * from[dim], from[dim]), between);
    passes_.emplace_back(kind, part, 1, sizes, rank - 1, between,
                         folded(to, to[dim], rows_ * to[dim]));
    const double angle = (call.flag(3) ? -2 : 2) * std::numbers::pi / points;
    for (int64_t i = 0; i < rows_; ++i)
      coarse_.push_back(std::polar(1.0, angle * static_cast<double>(i * columns_)));
    for (int64_t i = 0; i < columns_; ++i)
      fine_.push_back(std::polar(1.0, angle * static_cast<double>(i)));
  }

  void launch(sdk::Launch launch) override {
    T* all = scratch_.in<T>(launch);
    passes_[0].run(launch.data(0), all);
    parallel_for(lines_, useful_threads(4 * lines_ * columns_), [&](Share share) {
      for (int64_t line = share.begin; line < share.end; ++line)
        turn(all + 2 * line * columns_, line % rows_);
    });
    passes_[1].run(all, launch.data(1));
  }

 private:
  static constexpr int64_t kRun = 32;

  std::complex<T> root(int64_t power) const {
    return std::complex<T>(coarse_[power / columns_] * fine_[power % columns_]);
  }

  /// Multiplies number j by root(row * j).
  void turn(T* numbers, int64_t row) const {
    std::array<std::complex<T>, kRun> steps;
    for (int64_t j = 0; j < kRun; ++j) steps[j] = root(row * j);
    for (int64_t first = 0; first < columns_; first += kRun, numbers += 2 * kRun) {
      const std::complex<T> base = root(row * first);
      const int64_t count = std::min(kRun, columns_ - first);
      for (int64_t j = 0; j < count; ++j) {  // std::complex's product would look for NaNs
        const T cosine = base.real() * steps[j].real() - base.imag() * steps[j].imag();
        const T sine = base.real() * steps[j].imag() + base.imag() * steps[j].real();
        const T real = numbers[2 * j];
        numbers[2 * j] = real * cosine - numbers[2 * j + 1] * sine;
        numbers[2 * j + 1] = real * sine + numbers[2 * j + 1] * cosine;
      }
    }
  }

  int64_t rows_, columns_, lines_;
  Region scratch_;
  std::vector<Pass> passes_;
  std::vector<std::complex<double>> coarse_, fine_;
};

}  // namespace

sdk::KernelPtr prepare_fourier(const sdk::Call& call) {
  constexpr int64_t kMostFoldedLines = 4;
  constexpr int64_t kLeastSide = 64;
  const sdk::Tensor input = call.tensor(0);
  if (is_complex(input) && is_complex(call.output(0)) && call.integers(1).size() == 1) {
    const int64_t dim = (call.integers(1)[0] + input.rank()) % input.rank();
    const int64_t points = input.sizes[dim];
    auto rows = static_cast<int64_t>(std::sqrt(points));
    while (rows >= kLeastSide && points % rows != 0) --rows;
    if (rows >= kLeastSide && input.numel() <= kMostFoldedLines * points) {
      if (input.dtype == KR_COMPLEX64)
        return std::make_unique<FoldedFourier<float>>(call, dim, rows);
      return std::make_unique<FoldedFourier<double>>(call, dim, rows);
    }
  }
  return std::make_unique<Fourier>(call);
}

}  // namespace keyrail::cpu
