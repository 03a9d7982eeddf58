// Steps that load a tile of an operand into a register, and store it back.
#include "simd/copy.hpp"
#include "simd/loops.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

template <class To, class From>
HWY_INLINE To convert(From value) {
  if constexpr (std::is_same_v<To, sdk::Bool>) {
    return To(value != 0);
  } else {
    return static_cast<To>(static_cast<Register<From>>(value));
  }
}

template <class To, class From>
HWY_INLINE void transfer(Matrix<To> to, Matrix<const From> from, int64_t rows, int64_t columns) {
  if (to.row_stride == columns * to.column_stride &&
      from.row_stride == columns * from.column_stride) {
    columns *= std::exchange(rows, 1);
  }
  if constexpr (std::is_same_v<To, From>) {
    copy_matrix(to, from, rows, columns);
  } else {
    for (int64_t i = 0; i < rows; ++i) {
      To* target = to.row(i);
      const From* source = from.row(i);
      if (to.column_stride == 1 && from.column_stride == 1) {
#pragma omp simd
        for (int64_t j = 0; j < columns; ++j) target[j] = convert<To>(source[j]);
      } else {
        for (int64_t j = 0; j < columns; ++j) to(i, j) = convert<To>(from(i, j));
      }
    }
  }
}

// Flattened: a Matrix that is passed through memory stalls until the last tile is stored.
template <class T>
[[gnu::flatten]] void load(const Step& step, const Frame& frame) {
  transfer<Register<T>, T>({frame.at<Register<T>>(step.out), frame.columns},
                           {frame.at<T>(step.in[0]), step.row_stride, step.column_stride},
                           frame.rows, frame.columns);
}

template <class T>
[[gnu::flatten]] void store(const Step& step, const Frame& frame) {
  transfer<T, Register<T>>({frame.at<T>(step.out), step.row_stride, step.column_stride},
                           {frame.at<Register<T>>(step.in[0]), frame.columns}, frame.rows,
                           frame.columns);
}

/// Undoes `interleave`.
template <class T>
void separate(T* first, T* second, const T* source, int64_t count) {
  int64_t j = 0;
  for (; j + kLanes<T> <= count; j += kLanes<T>) {
    Vector<T> evens;
    Vector<T> odds;
    hn::LoadInterleaved2(Tag<T>(), source + 2 * j, evens, odds);
    Whole<T>().store(evens, first + j);
    Whole<T>().store(odds, second + j);
  }
  for (; j < count; ++j) {
    first[j] = source[2 * j];
    second[j] = source[2 * j + 1];
  }
}

/// Calls `body(row, columns)` for each run of a tile of pairs.
void for_each_run(const Step& step, const Frame& frame, auto body) {
  if (step.row_stride == 2 * frame.columns) return body(0, frame.count);
  for (int64_t row = 0; row < frame.rows; ++row) body(row, frame.columns);
}

// Only a launch shows whether each fills the other's gaps, as the parts of complex numbers do.
template <class T>
void load_pair(const Step& step, const Frame& frame) {
  const Matrix<T> first{frame.at<T>(step.in[2]), step.row_stride, 2};
  if (frame.at<T>(step.in[0]) != first.data + 1) {
    load<T>({nullptr, step.in[1], {step.in[2]}, step.row_stride, 2}, frame);
    return load<T>(step, frame);
  }
  for_each_run(step, frame, [&](int64_t row, int64_t columns) {
    separate(frame.at<T>(step.in[1]) + row * columns, frame.at<T>(step.out) + row * columns,
             first.row(row), columns);
  });
}

template <class T>
void store_pair(const Step& step, const Frame& frame) {
  const Matrix<T> first{frame.at<T>(step.out), step.row_stride, 2};
  if (frame.at<T>(step.in[2]) != first.data + 1) {
    store<T>(step, frame);
    return store<T>({nullptr, step.in[2], {step.in[1]}, step.row_stride, 2}, frame);
  }
  for_each_run(step, frame, [&](int64_t row, int64_t columns) {
    interleave(first.row(row), frame.at<T>(step.in[0]) + row * columns,
               frame.at<T>(step.in[1]) + row * columns, columns);
  });
}

/// Moving bits needs no arithmetic, so integers share the loops of floats of their size.
template <class T>
using Moved = std::conditional_t<std::is_same_v<T, std::int32_t>, float,
                                 std::conditional_t<std::is_same_v<T, std::int64_t>, double, T>>;

}  // namespace

void load_index(const Step& step, const Frame& frame) {
  auto* out = frame.at<int64_t>(step.out);
  const int64_t columns = frame.columns;
  const int64_t stride = step.column_stride;
  for (int64_t row = 0; row < frame.rows; ++row, out += columns) {
    int64_t index = frame.cursors[step.in[0].cursor] + row * step.row_stride;
#pragma omp simd linear(index : stride)
    for (int64_t column = 0; column < columns; ++column) {
      out[column] = index;
      index += stride;
    }
  }
}

Step::Run load_step(kr_dtype dtype) {
  return sdk::visit_dtype(dtype, []<class T>() -> Step::Run { return load<Moved<T>>; });
}

Step::Run load_pair_step(kr_dtype dtype) {
  return dtype == KR_FLOAT32 ? load_pair<float> : load_pair<double>;
}

Step::Run store_pair_step(kr_dtype dtype) {
  return dtype == KR_FLOAT32 ? store_pair<float> : store_pair<double>;
}

Step::Run store_step(kr_dtype dtype) {
  return sdk::visit_dtype(dtype, []<class T>() -> Step::Run { return store<Moved<T>>; });
}

}  // namespace keyrail::cpu::KEYRAIL_ISA
