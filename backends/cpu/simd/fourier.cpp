// pocketfft's plans, run on vectors whose lanes are different lines. Its own driver for many lines
// moves one number at a time, which takes longer than the transform.
#include <cstring>

#include "recycled.hpp"
#include "simd/copy.hpp"
#include "simd/loops.hpp"

// Its templates differ by instruction set, so each set needs a namespace of its own.
#define KEYRAIL_JOINED(a, b) a##b
#define KEYRAIL_NAMESPACE_FOR(isa) KEYRAIL_JOINED(pocketfft_, isa)
#define pocketfft KEYRAIL_NAMESPACE_FOR(KEYRAIL_ISA)
#define POCKETFFT_NO_MULTITHREADING
#define POCKETFFT_NO_VECTORS  // of its own, whose aligned_alloc takes sizes that C forbids
#include <pocketfft_hdronly.h>

namespace plans = pocketfft::detail;

namespace keyrail::cpu::KEYRAIL_ISA {

using FloatLanes = float __attribute__((vector_size(sizeof(Vector<float>))));
using DoubleLanes = double __attribute__((vector_size(sizeof(Vector<double>))));

}  // namespace keyrail::cpu::KEYRAIL_ISA

// A plan allocates room each time it runs, and in `aligned_alloc` that can take longer than the
// run.
#define KEYRAIL_RECYCLE(Element)                                            \
  template <>                                                               \
  class plans::arr<Element> : public keyrail::cpu::RecycledArray<Element> { \
    using RecycledArray::RecycledArray;                                     \
  }
KEYRAIL_RECYCLE(keyrail::cpu::KEYRAIL_ISA::FloatLanes);
KEYRAIL_RECYCLE(keyrail::cpu::KEYRAIL_ISA::DoubleLanes);
KEYRAIL_RECYCLE(plans::cmplx<keyrail::cpu::KEYRAIL_ISA::FloatLanes>);
KEYRAIL_RECYCLE(plans::cmplx<keyrail::cpu::KEYRAIL_ISA::DoubleLanes>);

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

using Kind = FourierJob::Kind;

/// Moves `lines` lines between a tensor and `rows`, which has a row per real number of a line.
template <class T, bool kIsOutput>
void move_lines(Matrix<T> rows, const FourierJob::Lines& tensor, int64_t first, int64_t lines,
                int64_t points, int64_t parts) {
  const auto move = [&](Matrix<T> own, Matrix<T> theirs, int64_t count) {
    kIsOutput ? copy_matrix(theirs, own.view(), count, lines)
              : copy_matrix(own, theirs.view(), count, lines);
  };
  T* start = static_cast<T*>(tensor.data) + first * tensor.line_stride;
  if (tensor.point_stride == parts)
    return move(rows, {start, 1, tensor.line_stride}, points * parts);
  if (kIsOutput && parts == 2 && tensor.line_stride == 2) {
    for (int64_t i = 0; i < points; ++i)
      interleave(start + i * tensor.point_stride, rows.row(2 * i), rows.row(2 * i + 1), lines);
    return;
  }
  if (!kIsOutput && parts == 2 && tensor.point_stride < tensor.line_stride) {
    constexpr int64_t kRun = 64;  // numbers are closed up first, so that whole squares transpose
    T closed[kLanes<T>][2 * kRun];
    for (int64_t i = 0; i < points; i += kRun) {
      const int64_t count = std::min(kRun, points - i);
      for (int64_t line = 0; line < lines; ++line) {
        const T* from = start + line * tensor.line_stride + i * tensor.point_stride;
        for (int64_t j = 0; j < count; ++j)
          std::memcpy(&closed[line][2 * j], from + j * tensor.point_stride, 2 * sizeof(T));
      }
      move(rows.from(2 * i, 0), {closed[0], 1, 2 * kRun}, 2 * count);
    }
    return;
  }
  constexpr int64_t kBlock = 8;  // both parts of a number are moved while it is in the cache
  for (int64_t i = 0; i < points; i += kBlock) {
    for (int64_t part = 0; part < parts; ++part) {
      move({rows.row(i * parts + part), parts * rows.row_stride},
           {start + i * tensor.point_stride + part, tensor.point_stride, tensor.line_stride},
           std::min(kBlock, points - i));
    }
  }
}

/// `V` is `T` or a vector of them.
template <class T, class V>
void transform_with(const FourierJob& job, int64_t first, int64_t end) {
  constexpr int64_t kWidth = sizeof(V) / sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  if (first == end) return;
  const int64_t n = job.points;
  const auto factor = static_cast<T>(job.factor);
  const bool is_complex = job.kind < Kind::kFromReal;
  plans::arr<V> buffer(is_complex ? 2 * n : n + 2);
  V* values = buffer.data();
  const Matrix<T> rows{reinterpret_cast<T*>(values), kWidth};
  for (; first < end; first += kWidth) {
    const int64_t lines = std::min(kWidth, end - first);
    if (lines < kWidth) std::fill_n(values, buffer.size(), V{});
    const auto read = [&](int64_t row, int64_t points, int64_t parts) {
      move_lines<T, false>(rows.from(row, 0), job.input, first, lines, points, parts);
    };
    const auto write = [&](int64_t row, int64_t points, int64_t parts) {
      move_lines<T, true>(rows.from(row, 0), job.output, first, lines, points, parts);
    };
    // A real plan leaves out the imaginary parts that are always 0: the first, and maybe the last.
    if (is_complex) {
      read(0, n, 2);
      plans::get_plan<plans::pocketfft_c<T>>(n)->exec(reinterpret_cast<plans::cmplx<V>*>(values),
                                                      factor, job.kind == Kind::kForward);
      write(0, n, 2);
    } else if (job.kind == Kind::kFromReal) {
      read(1, n, 1);
      plans::get_plan<plans::pocketfft_r<T>>(n)->exec(values + 1, factor, true);
      values[0] = values[1];
      values[1] = values[n + 1] = V{};
      write(0, n / 2 + 1, 2);
    } else {
      read(0, n / 2 + 1, 2);
      values[1] = values[0];
      plans::get_plan<plans::pocketfft_r<T>>(n)->exec(values + 1, factor, false);
      write(1, n, 1);
    }
  }
}

template <class T>
void transform_as(const FourierJob& job) {
  const int64_t rest = job.lines % kLanes<T>;
  const int64_t on_vectors = 4 * rest > kLanes<T> ? job.lines : job.lines - rest;
  if constexpr (std::is_same_v<T, float>) {
    transform_with<T, FloatLanes>(job, 0, on_vectors);
  } else {
    transform_with<T, DoubleLanes>(job, 0, on_vectors);
  }
  transform_with<T, T>(job, on_vectors, job.lines);
}

}  // namespace

void transform_lines(const FourierJob& job) {
  job.is_double ? transform_as<double>(job) : transform_as<float>(job);
}

}  // namespace keyrail::cpu::KEYRAIL_ISA
