// The sort primitive.
#include <algorithm>
#include <keyrail/sdk/dtype.hpp>
#include <span>
#include <utility>

#include "matrix.hpp"
#include "primitives/lines.hpp"
#include "primitives/primitives.hpp"
#include "primitives/sort_key.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 128;
constexpr int64_t kRadixLength = 128;  // from here on, counting beats comparing
constexpr int64_t kWideDigitsLength = 1 << 14;
constexpr int kWidestDigit = 11;

/// For keys that lie within 2^32 of the least. It halves what a pass moves.
struct ShortEntry {
  std::uint32_t key;
  std::uint32_t position;

  auto operator<=>(const ShortEntry&) const = default;
};

/// Sorts stably, and returns whichever of the two equally long arrays holds the result.
template <class E>
std::span<E> sort_entries(std::span<E> entries, std::span<E> spare) {
  if (std::ssize(entries) < kRadixLength) {
    std::ranges::sort(entries);
    return entries;
  }
  std::uint64_t varying = 0;
  for (const E& each : entries) varying |= each.key ^ entries[0].key;
  const int width = std::ssize(entries) < kWideDigitsLength ? 8 : kWidestDigit;
  const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
  std::array<int64_t, 1 << kWidestDigit> next;
  while (varying != 0) {
    const int shift = std::countr_zero(varying);
    const auto digit = [=](std::uint64_t key) { return (key >> shift) & mask; };
    varying &= ~(mask << shift);
    std::fill_n(next.begin(), mask + 1, 0);
    for (const E& each : entries) ++next[digit(each.key)];
    std::exclusive_scan(next.begin(), next.begin() + mask + 1, next.begin(), int64_t{0});
    for (const E& each : entries) spare[next[digit(each.key)]++] = each;
    std::swap(entries, spare);
  }
  return entries;
}

using LineLoop = void (*)(const Dimension& line, const Lines::Cursors& at, bool descending,
                          Cursor room);

template <class T>
void sort_line(const Dimension& line, const Lines::Cursors& at, bool descending, Cursor room) {
  const int64_t length = line.size;
  const Matrix<const T> input{pointer_at<T>(at[0]), line.strides[0]};
  const Matrix<T> values{pointer_at<T>(at[1]), line.strides[1]};
  const Matrix<int64_t> positions{pointer_at<int64_t>(at[2]), line.strides[2]};
  const auto key_at = [input, flip = descending ? ~std::uint64_t{0} : 0](int64_t i) {
    return key_of<sdk::Widened<T>>(*input.row(i)) ^ flip;
  };
  std::uint64_t least = key_at(0);
  std::uint64_t greatest = least;
  for (int64_t i = 1; i < length; ++i) {
    least = std::min(least, key_at(i));
    greatest = std::max(greatest, key_at(i));
  }
  const auto sort_in = [&]<class E>(E* entries) {
    for (int64_t i = 0; i < length; ++i)
      entries[i] = {static_cast<decltype(E::key)>(key_at(i) - least),
                    static_cast<decltype(E::position)>(i)};
    const E* sorted =
        sort_entries<E>({entries, entries + length}, {entries + length, entries + 2 * length})
            .data();
    for (int64_t i = 0; i < length; ++i) {
      const sdk::Widened<T> value = *input.row(sorted[i].position);
      *values.row(i) = static_cast<T>(value);
      *positions.row(i) = sorted[i].position;
    }
  };
  std::max<std::uint64_t>(greatest - least, length) <= UINT32_MAX
      ? sort_in(pointer_at<ShortEntry>(room))
      : sort_in(pointer_at<Entry>(room));
}

class SortKernel final : public sdk::Kernel {
 public:
  SortKernel(const Space& space, LineLoop loop, bool descending)
      : lines_(space),
        loop_(loop),
        descending_(descending),
        threads_(static_cast<int>(
            std::min<int64_t>(useful_threads(space.numel() * kWorkPerElement), lines_.count()))) {}

  int64_t scratch_bytes() const override { return threads_ * room() * int64_t{sizeof(Entry)}; }

  void launch(sdk::Launch launch) override {
    parallel_for(lines_.count(), threads_, [&](Share share) {
      const Cursor own = cursor_at(sdk::address<Entry>(launch.scratch()) + share.thread * room());
      lines_.run(launch, share,
                 [&](const Lines::Cursors& at) { loop_(lines_.line(), at, descending_, own); });
    });
  }

 private:
  /// Entries per thread.
  int64_t room() const { return 2 * lines_.line().size; }

  Lines lines_;
  LineLoop loop_;
  bool descending_;
  int threads_;
};

}  // namespace

sdk::KernelPtr prepare_sort(const kr_primitive& primitive) {
  const LineLoop loop = sdk::visit_dtype(primitive.operands[0].dtype,
                                         []<class T>() -> LineLoop { return sort_line<T>; });
  return std::make_unique<SortKernel>(Space::of(primitive), loop, primitive.descending != 0);
}

}  // namespace keyrail::cpu
