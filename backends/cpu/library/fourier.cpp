// A Fourier transform as one pass per dimension, whose lines the threads share.
#include <cmath>

#include "isa.hpp"
#include "library/fourier_job.hpp"
#include "library/library.hpp"
#include "operators/layouts.hpp"

namespace keyrail::cpu {
namespace {

using Kind = FourierJob::Kind;
using Strides = std::vector<std::ptrdiff_t>;

int64_t bytes_of(kr_dtype dtype) {
  return dtype == KR_FLOAT32 ? 4 : dtype == KR_COMPLEX128 ? 16 : 8;
}

Strides in_bytes(sdk::Integers strides, kr_dtype dtype) {
  Strides bytes;
  for (const int64_t stride : strides) bytes.push_back(stride * bytes_of(dtype));
  return bytes;
}

void run_pass(const FourierJob& job, const std::byte* input, std::byte* output) {
  constexpr int64_t kLanes = 16;
  constexpr int64_t kWorkPerPoint = 16;
  std::size_t shared = job.dim;
  int64_t points = 1;
  for (std::size_t d = 0; d < job.sizes.size(); ++d) {
    points *= static_cast<int64_t>(job.sizes[d]);
    if (d != job.dim && (shared == job.dim || job.sizes[d] > job.sizes[shared])) shared = d;
  }
  const int threads = shared == job.dim ? 1 : useful_threads(kWorkPerPoint * points);
  if (threads == 1) return isa().transform_lines(job, input, output);
  const auto length = static_cast<int64_t>(job.sizes[shared]);
  const int64_t unit = length >= kLanes * threads ? kLanes : 1;
  parallel_for(divide_up(length, unit), threads, [&](Share share) {
    const int64_t first = share.begin * unit;
    FourierJob part = job;
    part.sizes[shared] = std::min(length, share.end * unit) - first;
    isa().transform_lines(part, input + first * job.input_strides[shared],
                          output + first * job.output_strides[shared]);
  });
}

/// (self, dim, normalization[, forward | last_dim_size]) -> transformed
class Fourier final : public ScratchKernel {
 public:
  explicit Fourier(const sdk::Call& call) {
    const sdk::Tensor input = call.tensor(0);
    const sdk::Tensor output = call.output(0);
    const bool from_real = input.dtype < KR_COMPLEX64;
    const bool to_real = output.dtype < KR_COMPLEX64;
    const sdk::Tensor& signal = to_real ? output : input;
    const sdk::Tensor& spectrum = to_real ? input : output;
    std::vector<std::size_t> dims;
    double points = 1;
    for (const int64_t dim : call.integers(1)) {
      dims.push_back((dim + input.rank()) % input.rank());
      points *= static_cast<double>(signal.sizes[dims.back()]);
    }
    // The halved dimension is the last one given. Its pass is next to the real side.
    if (from_real) std::ranges::reverse(dims);
    Strides between = in_bytes(output.strides, output.dtype);
    if (to_real && dims.size() > 1) {
      between = in_bytes(dense_strides(input.sizes, memory_order(output)), input.dtype);
      scratch_ = reserve(input.numel() * bytes_of(input.dtype));
    }
    for (const std::size_t dim : dims) {
      const bool is_first = passes_.empty();
      const bool is_last = passes_.size() + 1 == dims.size();
      Kind kind = from_real || (!to_real && call.flag(3)) ? Kind::kForward : Kind::kInverse;
      if (from_real && is_first) kind = Kind::kFromReal;
      if (to_real && is_last) kind = Kind::kToReal;
      const sdk::Integers sizes = kind >= Kind::kFromReal ? signal.sizes : spectrum.sizes;
      passes_.push_back(
          {kind,
           spectrum.dtype == KR_COMPLEX128,
           dim,
           is_first ? std::pow(points, -0.5 * static_cast<double>(call.integer(2))) : 1,
           {sizes.begin(), sizes.end()},
           is_first ? in_bytes(input.strides, input.dtype) : between,
           is_last ? in_bytes(output.strides, output.dtype) : between});
    }
  }

  void launch(sdk::Launch launch) override {
    const std::byte* input = launch.data(0);
    for (const FourierJob& pass : passes_) {
      std::byte* output =
          scratch_ && &pass != &passes_.back() ? scratch_->in(launch) : launch.data(1);
      run_pass(pass, input, output);
      input = output;
    }
  }

 private:
  std::vector<FourierJob> passes_;
  std::optional<Region> scratch_;
};

}  // namespace

sdk::KernelPtr prepare_fourier(const sdk::Call& call) { return std::make_unique<Fourier>(call); }

}  // namespace keyrail::cpu
