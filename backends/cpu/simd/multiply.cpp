// One thread's matrix product. A block of c stays in registers while a is broadcast from wherever
// it lies, so only b ever needs copying, and small products need no preparation at all.
#include "simd/copy.hpp"
#include "simd/loops.hpp"
#include "threads.hpp"

namespace keyrail::cpu::KEYRAIL_ISA {
namespace {

constexpr bool kHasManyRegisters = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3);

/// A block of c is this many vectors wide at most.
constexpr int kBlockVectors = kHasManyRegisters ? 4 : 2;

/// Narrow blocks are taller, to keep enough additions in flight.
constexpr int block_rows(int vectors) { return kHasManyRegisters && vectors <= 2 ? 8 : 6; }

template <class T>
constexpr int64_t kPanelColumns = kBlockVectors * kLanes<T>;
constexpr int64_t kPanelDepth = 256;
constexpr int64_t kBytesOfA = 256 * 1024;  // what stays in L2 while the panels of b pass by
constexpr int64_t kRowsWorthCopy = 24;
constexpr int64_t kBytesOfSmallB = 16 * 1024;  // it stays in L1 as it lies

/// Highway multiplies 64-bit integers on few targets, but the compiler does on all.
template <class V>
HWY_INLINE V multiply_add(V a, V b, V c) {
  if constexpr (std::is_integral_v<Lane<V>>) {
    using Words = std::uint64_t __attribute__((vector_size(sizeof(Vector<int64_t>))));
    return std::bit_cast<V>(std::bit_cast<Words>(a) * std::bit_cast<Words>(b) +
                            std::bit_cast<Words>(c));
  } else {
    return hn::MulAdd(a, b, c);
  }
}

/// Rows [i, i + kRows) of a product that is kVectors wide, with b contiguous along its rows.
/// The first kWhole vectors need no mask.
template <class T, int kRows, int kVectors, int kWhole>
[[gnu::flatten]] HWY_NOINLINE void multiply_block(const Product<T>& product, int64_t i) {
  const Partial<T> last(product.n - (kVectors - 1) * kLanes<T>);
  const auto load = [&](const T* row, auto v) {
    return v < kWhole ? Whole<T>().load(row + v * kLanes<T>) : last.load(row + v * kLanes<T>);
  };
  std::array<std::array<Vector<T>, kVectors>, kRows> sums;
  unroll<kRows>([&](auto r) { unroll<kVectors>([&](auto v) { sums[r][v] = splat<T>(0); }); });

  const T* a = product.a.row(i);
  const T* b = product.b.data;
  const int64_t a_row = product.a.row_stride;
  const int64_t a_step = product.a.column_stride;
  const int64_t b_step = product.b.row_stride;
  int64_t left = product.k;
  do {
    std::array<Vector<T>, kVectors> right;
    unroll<kVectors>([&](auto v) { right[v] = load(b, v); });
    unroll<kRows>([&](auto r) {
      const Vector<T> factor = splat(a[r * a_row]);
      unroll<kVectors>([&](auto v) { sums[r][v] = multiply_add(factor, right[v], sums[r][v]); });
    });
    a += a_step;
    b += b_step;
  } while (--left > 0);

  const Vector<T> scale = splat(product.scale);
  const Matrix<T> c = product.c.from(i, 0);
  const Matrix<const T> addend = product.addend.from(i, 0);
  const auto finish = [&](auto addend_at) {
    unroll<kRows>([&](auto r) {
      unroll<kVectors>([&](auto v) {
        const Vector<T> result = multiply_add(sums[r][v], scale, addend_at(r, v));
        T* target = c.row(r) + v * kLanes<T>;
        v < kWhole ? Whole<T>().store(result, target) : last.store(result, target);
      });
    });
  };
  if (addend.data == nullptr) {
    finish([](auto /*r*/, auto /*v*/) { return splat<T>(0); });
  } else if (addend.column_stride == 0) {
    finish([&](auto r, auto /*v*/) { return splat(*addend.row(r)); });
  } else {
    finish([&](auto r, auto v) { return load(addend.row(r), v); });
  }
}

template <class T, int kVectors, int kWhole>
void multiply_rows(const Product<T>& product) {
  constexpr int kRows = block_rows(kVectors);
  int64_t i = 0;
  // Eight rows go faster as four and four than as six and two.
  for (; i + kRows <= product.m && (kRows == 8 || i + 8 != product.m); i += kRows) {
    multiply_block<T, kRows, kVectors, kWhole>(product, i);
  }
  for (; i + 4 <= product.m; i += 4) multiply_block<T, 4, kVectors, kWhole>(product, i);
  for (; i + 2 <= product.m; i += 2) multiply_block<T, 2, kVectors, kWhole>(product, i);
  if (i < product.m) multiply_block<T, 1, kVectors, kWhole>(product, i);
}

/// A product no wider than one block.
template <class T, int kVectors = 1>
HWY_INLINE void multiply_panel(const Product<T>& product) {
  if constexpr (kVectors < kBlockVectors) {
    if (product.n > kVectors * kLanes<T>) return multiply_panel<T, kVectors + 1>(product);
  }
  if constexpr (!kMasksAreFree) {
    if (product.n == kVectors * kLanes<T>) return multiply_rows<T, kVectors, kVectors>(product);
  }
  multiply_rows<T, kVectors, kVectors - 1>(product);
}

/// Whether b is better copied first: its rows are strided, or often read and far apart.
template <class T>
bool wants_copy(const Product<T>& product) {
  if (product.b.column_stride != 1 && product.n > 1) return true;
  return product.m >= kRowsWorthCopy && product.b.row_stride > kPanelColumns<T> &&
         product.k * product.b.row_stride > kBytesOfSmallB / int64_t{sizeof(T)};
}

template <class T>
HWY_NOINLINE void multiply_panels(const Product<T>& whole) {
  const int64_t depth = divide_up(whole.k, divide_up(whole.k, kPanelDepth));
  const int64_t most_rows = kBytesOfA / (depth * int64_t{sizeof(T)});
  const int64_t rows = round_up(divide_up(whole.m, divide_up(whole.m, most_rows)), 24);
  const bool copies = wants_copy(whole);
  with_stack<T>(copies ? depth * kPanelColumns<T> : 0, [&](T* copy) {
    for (int64_t i = 0; i < whole.m; i += rows) {
      for (int64_t k = 0; k < whole.k; k += depth) {
        for (int64_t j = 0; j < whole.n; j += kPanelColumns<T>) {
          Product<T> panel = whole.part(i, j, std::min(rows, whole.m - i),
                                        std::min(kPanelColumns<T>, whole.n - j));
          panel.k = std::min(depth, whole.k - k);
          panel.a = panel.a.from(0, k);
          panel.b = panel.b.from(k, 0);
          if (k > 0) panel.addend = panel.c.view();
          if (copies) {
            const Matrix<T> rows_of_b{copy, round_up(panel.n, kLanes<T>)};
            copy_matrix(rows_of_b, panel.b, panel.k, panel.n);
            panel.b = rows_of_b.view();
          }
          multiply_panel(panel);
        }
      }
    }
  });
}

}  // namespace

template <class T>
void multiply(const Product<T>& product) {
  if (product.n > kPanelColumns<T> || product.k > kPanelDepth || wants_copy(product)) {
    return multiply_panels(product);
  }
  multiply_panel(product);
}

template void multiply(const Product<float>& product);
template void multiply(const Product<double>& product);
template void multiply(const Product<int64_t>& product);

}  // namespace keyrail::cpu::KEYRAIL_ISA
