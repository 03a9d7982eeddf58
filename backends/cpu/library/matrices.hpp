// Kernels that hand a batch of matrices to LAPACK, one matrix at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "library/lapack.hpp"
#include "operators/layouts.hpp"

namespace keyrail::cpu {

/// A copy of a tensor's matrices to dense ones that LAPACK may overwrite.
class MatrixCopy {
 public:
  enum Layout : bool { kByColumns, kByRows };

  /// `leading` is the distance between the copy's columns, if that is more than their length.
  explicit MatrixCopy(const sdk::Tensor& source, Layout layout = kByColumns, int64_t leading = 0);

  template <class T>
  T* to(T* target, sdk::Launch launch) const {
    copy_.run_copy(launch.data(slot_), target);
    return target;
  }

 private:
  int slot_;
  Map copy_;
};

/// Whether the tensor is dense, and its matrices lie so.
bool lies_as(const sdk::Tensor& matrices, MatrixCopy::Layout layout);

/// Its first tensor is the batch. The host lays out the results densely, column by column.
class MatrixKernel : public ScratchKernel {
 public:
  explicit MatrixKernel(const sdk::Call& call);

 protected:
  template <class T>
  T* output(sdk::Launch launch, int index) const {
    return index < output_count_ ? launch.data<T>(first_output_ + index) : nullptr;
  }

  int64_t area() const { return int64_t{rows_} * columns_; }
  int shorter() const { return std::min(rows_, columns_); }

  template <class T>
  Region reserve_each(int64_t elements) {
    return reserve(count_ * elements * int64_t{sizeof(T)});
  }

  /// Calls `body(Share)` on parts of the batch. Threads share either that or each matrix.
  template <class Body>
  void for_shares(const Body& body, int64_t further_columns = 0) const {
    const int64_t work = int64_t{rows_} * (columns_ + further_columns) * shorter() / 4 + kCallWork;
    const bool shares_batch = count_ >= allowed_threads();
    parallel_for(count_, shares_batch ? useful_threads(count_ * work) : 1, [&](Share share) {
      const ThreadCount team(shares_batch || useful_threads(work / 8) == 1 ? 1 : allowed_threads());
      body(share);
    });
  }

  template <class Body>
  void for_each_matrix(const Body& body, int64_t further_columns = 0) const {
    for_shares(
        [&](Share share) {
          for (int64_t i = share.begin; i < share.end; ++i) body(i);
        },
        further_columns);
  }

  /// Calls `body(index, work)`, with `count` elements of workspace for each thread.
  template <class T, class Body>
  void for_each_with_work(int64_t count, const Body& body, int64_t further_columns = 0) const {
    for_shares(
        [&](Share share) {
          std::vector<T> work(count);
          for (int64_t i = share.begin; i < share.end; ++i) body(i, std::span(work));
        },
        further_columns);
  }

  /// Throws "the matrix `cause`", or "batch element 3 `cause`".
  [[noreturn]] void refuse(int64_t index, const std::string& cause) const;

  /// LAPACK's iterations need not end on other numbers.
  template <class T>
  void check_finite(int64_t index, const T* elements, int64_t count) const {
    const auto* parts = reinterpret_cast<const Real<T>*>(elements);
    if (!std::all_of(parts, parts + count * (kIsComplex<T> ? 2 : 1),
                     [](auto x) { return std::isfinite(x); }))
      refuse(index, "has a NaN or an infinity");
  }

  void check_converged(int64_t index, int info) const;

  int rows_;
  int columns_;
  int64_t count_;
  MatrixCopy input_;

 private:
  static constexpr int64_t kCallWork = 2000;

  bool is_batch_;
  int first_output_;
  int output_count_;
};

}  // namespace keyrail::cpu
