// pocketfft, which transforms as many lines at once as a vector has lanes.
#include "library/fourier_job.hpp"
#include "simd/loops.hpp"

// Its templates differ by instruction set, so each set needs a namespace of its own.
#define KEYRAIL_JOINED(a, b) a##b
#define KEYRAIL_NAMESPACE_FOR(isa) KEYRAIL_JOINED(pocketfft_, isa)
#define pocketfft KEYRAIL_NAMESPACE_FOR(KEYRAIL_ISA)
#define POCKETFFT_NO_MULTITHREADING
#include <pocketfft_hdronly.h>

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

template <class T>
void transform_as(const FourierJob& job, const void* input, void* output) {
  using Kind = FourierJob::Kind;
  using Complex = std::complex<T>;
  const auto factor = static_cast<T>(job.factor);
  if (job.kind == Kind::kFromReal) {
    pocketfft::r2c(job.sizes, job.input_strides, job.output_strides, job.dim, true,
                   static_cast<const T*>(input), static_cast<Complex*>(output), factor);
  } else if (job.kind == Kind::kToReal) {
    pocketfft::c2r(job.sizes, job.input_strides, job.output_strides, job.dim, false,
                   static_cast<const Complex*>(input), static_cast<T*>(output), factor);
  } else {
    pocketfft::c2c(job.sizes, job.input_strides, job.output_strides, {job.dim},
                   job.kind == Kind::kForward, static_cast<const Complex*>(input),
                   static_cast<Complex*>(output), factor);
  }
}

}  // namespace

void transform_lines(const FourierJob& job, const void* input, void* output) {
  job.is_double ? transform_as<double>(job, input, output)
                : transform_as<float>(job, input, output);
}

}  // namespace keyrail::cpu::KEYRAIL_ISA
