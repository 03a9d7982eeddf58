// Copying a strided matrix of 4- or 8-byte elements into rows.
#pragma once

#include <bit>

#include "matrix.hpp"
#include "simd/vector.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {

/// Transposes a square of vectors: each round moves one bit of the lane index to the row index.
template <class T>
void transpose(std::array<Vector<T>, kLanes<T>>& rows) {
  constexpr int kHalf = kLanes<T> / 2;
  unroll<std::countr_zero(std::uint64_t{kLanes<T>})>([&](auto /*round*/) {
    const auto old = rows;
    unroll<kHalf>([&](auto i) {
      rows[i] = ConcatEven(Tag<T>(), old[2 * i + 1], old[2 * i]);
      rows[kHalf + i] = ConcatOdd(Tag<T>(), old[2 * i + 1], old[2 * i]);
    });
  });
}

/// `from` is contiguous down its columns.
template <class T>
[[gnu::flatten]] HWY_NOINLINE void copy_transposed(Matrix<T> to, Matrix<const T> from, int64_t rows,
                                                   int64_t columns) {
  constexpr int kSide = kLanes<T>;
  const auto copy_square = [&](int64_t i, int64_t j, auto down, auto across) {
    std::array<Vector<T>, kSide> square;
    const T* source = from.data + i + j * from.column_stride;
    unroll<kSide>([&](auto k) {
      square[k] = k < across.count() ? down.load(source) : splat<T>(0);
      source += from.column_stride;
    });
    transpose<T>(square);
    T* target = to.row(i) + j;
    unroll<kSide>([&](auto k) {
      if (k < down.count()) across.store(square[k], target);
      target += to.row_stride;
    });
  };
  for (int64_t j = 0; j < columns; j += kSide) {
    for (int64_t i = 0; i < rows; i += kSide) {
      if (i + kSide <= rows && j + kSide <= columns) {
        copy_square(i, j, Whole<T>(), Whole<T>());
      } else {
        copy_square(i, j, Partial<T>(std::min<int64_t>(kSide, rows - i)),
                    Partial<T>(std::min<int64_t>(kSide, columns - j)));
      }
    }
  }
}

/// The lanes from element `j` on of a row that runs backwards, or has one or three gaps after
/// each element.
template <class T, int kStride>
constexpr auto load_spaced = [](const T* row, int64_t j, auto lanes) {
  const T* first = row + j * kStride;
  if constexpr (!std::is_same_v<decltype(lanes), Whole<T>> || kLanes<T> == 1) {
    std::array<T, kLanes<T>> rest{};
    for (int64_t k = 0; k < lanes.count(); ++k) rest[k] = first[k * kStride];
    return Whole<T>().load(rest.data());
  } else if constexpr (kStride == -1) {  // NOLINT(bugprone-branch-clone): of discarded branches
    return hn::Reverse(Tag<T>(), lanes.load(first - (kLanes<T> - 1)));
  } else if constexpr (kStride == 4) {
    const auto evens = [](auto low, auto high) { return ConcatEven(Tag<T>(), high, low); };
    // The last load ends at the last element.
    const Vector<T> end = Shuffle2103(lanes.load(first + 3 * kLanes<T> - 3));
    return evens(evens(lanes.load(first), lanes.load(first + kLanes<T>)),
                 evens(lanes.load(first + 2 * kLanes<T>), end));
  } else {  // the second load begins one early, since the last gap may not be there
    return ConcatEven(Tag<T>(), DupOdd(lanes.load(first + kLanes<T> - 1)), lanes.load(first));
  }
};

/// Writes every other element, and leaves the gaps untouched.
template <class T>
void store_spaced(T* target, const T* source, int64_t count) {
  int64_t j = 0;
  if constexpr (kMasksAreFree) {
    const hn::RebindToSigned<Tag<T>> integers;
    const auto doubled = hn::IndicesFromVec(Tag<T>(), hn::ShiftRight<1>(hn::Iota(integers, 0)));
    const auto is_even = hn::OddEven(splat<T>(0), splat<T>(1)) == splat<T>(1);
    for (; j + kLanes<T> <= count; j += kLanes<T> / 2) {
      hn::BlendedStore(hn::TableLookupLanes(Whole<T>().load(source + j), doubled), is_even,
                       Tag<T>(), target + 2 * j);
    }
  }
#pragma GCC unroll 4
  for (; j < count; ++j) target[2 * j] = source[j];
}

/// Writes the elements of two rows in turn.
template <class T>
void interleave(T* target, const T* first, const T* second, int64_t count) {
  int64_t j = 0;
  for (; j + kLanes<T> <= count; j += kLanes<T>)
    hn::StoreInterleaved2(Whole<T>().load(first + j), Whole<T>().load(second + j), Tag<T>(),
                          target + 2 * j);
  for (; j < count; ++j) {
    target[2 * j] = first[j];
    target[2 * j + 1] = second[j];
  }
}

/// The same for four columns of a matrix, each of which is contiguous.
template <class T>
void interleave_four(T* target, Matrix<const T> from, int64_t rows) {
  const auto column = [&](int64_t i, int64_t j) { return Whole<T>().load(&from(i, j)); };
  int64_t i = 0;
  for (; i + kLanes<T> <= rows; i += kLanes<T>)
    hn::StoreInterleaved4(column(i, 0), column(i, 1), column(i, 2), column(i, 3), Tag<T>(),
                          target + 4 * i);
  for (i *= 4; i < 4 * rows; ++i) target[i] = from(i / 4, i % 4);
}

template <class T>
void copy_matrix(Matrix<T> to, Matrix<const T> from, int64_t rows, int64_t columns) {
  constexpr bool kHasQuads = sizeof(T) == 4 && kLanes<T> >= 4;
  const bool repeats_few =
      from.column_stride == 0 && from.row_stride == 1 && columns <= 4 && rows > columns;
  if (columns == 1 || repeats_few || (to.column_stride != 1 && to.row_stride == 1 && rows > 1)) {
    to = to.transposed();
    from = from.transposed();
    std::swap(rows, columns);
  }
  const auto fill_rows = [&](auto value) {
    for (int64_t i = 0; i < rows; ++i) {
      const T* source = from.row(i);
      T* target = to.row(i);
      for_each_vector<T>(columns, [&](int64_t j, auto lanes) {
        lanes.store(value(source, j, lanes), target + j);
      });
    }
  };
  if (to.column_stride == 1 && from.column_stride == 1) {
    fill_rows([](const T* source, int64_t j, auto lanes) { return lanes.load(source + j); });
  } else if (to.column_stride == 1 && from.column_stride == 0) {
    fill_rows([](const T* source, int64_t /*j*/, auto /*lanes*/) { return splat(*source); });
  } else if (to.column_stride == 1 && from.column_stride == -1) {
    fill_rows(load_spaced<T, -1>);
  } else if (to.column_stride == 1 && from.column_stride == 2 && sizeof(T) == 4) {
    fill_rows(load_spaced<T, 2>);  // wider elements measured faster one by one
  } else if (to.column_stride == 1 && from.column_stride == 4 && kHasQuads) {
    // NOLINTNEXTLINE(bugprone-redundant-branch-condition): this one spares the instantiation
    if constexpr (kHasQuads) fill_rows(load_spaced<T, 4>);
  } else if (to.column_stride == 2 && from.column_stride == 1 && sizeof(T) == 4) {
    for (int64_t i = 0; i < rows; ++i) store_spaced(to.row(i), from.row(i), columns);
  } else if (to.column_stride == 1 && to.row_stride == 2 && columns == 2 && from.row_stride == 1) {
    interleave(to.data, from.data, from.data + from.column_stride, rows);
  } else if (to.column_stride == 1 && to.row_stride == 4 && columns == 4 && from.row_stride == 1) {
    interleave_four(to.data, from, rows);
  } else if (to.column_stride == 1 && from.row_stride == 1 &&
             rows * columns >= 4 * (rows + columns)) {
    copy_transposed(to, from, rows, columns);
  } else {
    for (int64_t i = 0; i < rows; ++i) {
#pragma GCC unroll 4
      for (int64_t j = 0; j < columns; ++j) to(i, j) = from(i, j);
    }
  }
}

}  // namespace keyrail::cpu::KEYRAIL_ISA
