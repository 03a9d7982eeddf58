// Strided matrices, and the description of a product of two.
#pragma once

#include <cstdint>

namespace keyrail::cpu {

using std::int64_t;

template <class T>
struct Matrix {
  T* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  T* row(int64_t index) const { return data + index * row_stride; }
  T& operator()(int64_t i, int64_t j) const { return row(i)[j * column_stride]; }

  /// The part that begins at element (i, j). A matrix with no data stays so.
  Matrix from(int64_t i, int64_t j) const {
    return {data == nullptr ? nullptr : &(*this)(i, j), row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
  Matrix<const T> view() const { return {data, row_stride, column_stride}; }
};

/// c[m, n] = scale * a[m, k] * b[k, n] + addend[m, n]. The column stride of c is 1. The addend may
/// have no data, or be c itself; its column stride is 0 or 1.
template <class T>
struct Product {
  int64_t m, n, k;
  Matrix<const T> a, b;
  Matrix<T> c;
  Matrix<const T> addend = {};
  T scale = 1;

  /// The product that gives `rows` by `columns` elements of c, beginning at (i, j).
  Product part(int64_t i, int64_t j, int64_t rows, int64_t columns) const {
    return {rows, columns, k, a.from(i, 0), b.from(0, j), c.from(i, j), addend.from(i, j), scale};
  }
};

}  // namespace keyrail::cpu
