// A batch of matrix products, shared among threads.
#pragma once

#include <type_traits>

#include "isa.hpp"
#include "threads.hpp"
#include "walk.hpp"

namespace keyrail::cpu {

template <class T>
class Gemm {
 public:
  enum Slot { kA, kB, kC, kAddend, kSlots };

  /// `space` is [batch..., M, N, K] over the four slots. Strides are as `Product` requires.
  explicit Gemm(Space space) {
    const Dimension k = space.pop();
    const Dimension n = space.pop();
    const Dimension m = space.pop();
    shape_ = {.m = m.size,
              .n = n.size,
              .k = k.size,
              .a = {nullptr, m.strides[kA], k.strides[kA]},
              .b = {nullptr, k.strides[kB], n.strides[kB]},
              .c = {nullptr, m.strides[kC], 1},
              .addend = {nullptr, m.strides[kAddend], n.size == 1 ? 1 : n.strides[kAddend]}};
    batches_ = Walk(space);
    const int64_t operands = (m.size + n.size) * k.size + m.size * n.size;
    threads_ = useful_threads(batches_.count() * (m.size * n.size * k.size / 3 + operands));
    if constexpr (std::is_same_v<T, float>) {
      multiply_ = isa().multiply_floats;
    } else if constexpr (std::is_same_v<T, int64_t>) {
      multiply_ = isa().multiply_integers;
    } else {
      multiply_ = isa().multiply_doubles;
    }
  }

  /// `addend` may be null.
  void run(const T* a, const T* b, T* c, const T* addend) const {
    Product<T> product = shape_;
    product.a.data = a;
    product.b.data = b;
    product.c.data = c;
    product.addend.data = addend;
    if (threads_ == 1 && batches_.count() == 1) return multiply_(product);
    run_parts(product);
  }

 private:
  static constexpr int64_t kRowUnit = 2;
  static constexpr int64_t kColumnUnit = 64;

  struct Grid {
    int64_t down = 1;
    int64_t across = 1;
  };

  /// Cuts each product into `parts` or fewer, so that the largest takes the least time.
  Grid cut(int64_t parts) const {
    // Every part copies its columns of b, which costs as much as this many further rows.
    const int64_t copy_rows = shape_.b.column_stride == 1 ? 8 : 16;
    const auto time = [&](Grid grid) {
      const int64_t columns = divide_up(divide_up(shape_.n, kColumnUnit), grid.across);
      return (divide_up(shape_.m, grid.down) + copy_rows) * columns;
    };
    // Whole rows are what the kernels before and after give each thread, so they get a bonus.
    Grid best{parts, 1};
    int64_t best_time = time(best) * 15 / 16;
    for (int64_t across = 2; across <= parts; ++across) {
      const Grid grid{parts / across, across};
      if (time(grid) < best_time) best_time = time(best = grid);
    }
    return best;
  }

  [[gnu::noinline]] void run_parts(const Product<T>& first) const {
    const int threads = std::min(threads_, allowed_threads());
    const int64_t count = batches_.count();
    const Grid grid = cut(count >= 4 * threads ? 1 : threads / std::gcd(count, int64_t{threads}));
    const int64_t parts = grid.down * grid.across;
    parallel_for(count * parts, threads, [&](Share share) {
      int64_t batch = share.begin / parts;
      std::array<Cursor, kSlots> cursors{cursor_at(first.a.data), cursor_at(first.b.data),
                                         cursor_at(first.c.data), cursor_at(first.addend.data)};
      batches_.run(batch, divide_up(share.end, parts), cursors.data(), [&](int64_t, int64_t) {
        Product<T> product = first;
        product.a.data = pointer_at<T>(cursors[kA]);
        product.b.data = pointer_at<T>(cursors[kB]);
        product.c.data = pointer_at<T>(cursors[kC]);
        product.addend.data = pointer_at<T>(cursors[kAddend]);
        const int64_t base = batch++ * parts;
        for (int64_t task = std::max(base, share.begin); task < std::min(base + parts, share.end);
             ++task) {
          run_part(product, grid, task - base);
        }
      });
    });
  }

  void run_part(const Product<T>& product, Grid grid, int64_t part) const {
    const auto range = [](int64_t size, int64_t unit, int64_t parts, int64_t index) {
      const Share units = share_of(divide_up(size, unit), parts, index);
      return std::pair(units.begin * unit, std::min(size, units.end * unit) - units.begin * unit);
    };
    const auto [i, rows] = range(product.m, kRowUnit, grid.down, part / grid.across);
    const auto [j, columns] = range(product.n, kColumnUnit, grid.across, part % grid.across);
    if (rows > 0 && columns > 0) multiply_(product.part(i, j, rows, columns));
  }

  Product<T> shape_{};
  Walk batches_;
  int threads_;
  void (*multiply_)(const Product<T>&);
};

}  // namespace keyrail::cpu
