// The sort primitive.
#include <algorithm>
#include <keyrail/sdk/dtype.hpp>
#include <span>
#include <utility>

#include "primitives/lines.hpp"
#include "primitives/primitives.hpp"
#include "primitives/sort_key.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 128;
constexpr int64_t kRadixLength = 128;  // from here on, counting beats comparing

/// Sorts stably, and returns whichever of the two equally long arrays holds the result.
std::span<Entry> sort_entries(std::span<Entry> entries, std::span<Entry> spare) {
  if (std::ssize(entries) < kRadixLength) {
    std::ranges::sort(entries);
    return entries;
  }
  std::uint64_t varying = 0;
  for (const Entry& each : entries) varying |= each.key ^ entries[0].key;
  for (int shift = 0; shift < 64; shift += 8) {
    const auto digit = [shift](std::uint64_t key) { return (key >> shift) & 0xffU; };
    if (digit(varying) == 0) continue;
    std::array<int64_t, 256> next{};
    for (const Entry& each : entries) ++next[digit(each.key)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
    for (const Entry& each : entries) spare[next[digit(each.key)]++] = each;
    std::swap(entries, spare);
  }
  return entries;
}

using LineLoop = void (*)(const Dimension& line, const Lines::Cursors& at, bool descending,
                          std::span<Entry> room);

template <class T>
void sort_line(const Dimension& line, const Lines::Cursors& at, bool descending,
               std::span<Entry> room) {
  const T* input = pointer_at<T>(at[0]);
  const std::uint64_t flip = descending ? ~std::uint64_t{0} : 0;
  for (int64_t i = 0; i < line.size; ++i) {
    room[i] = {key_of<sdk::Widened<T>>(input[i * line.strides[0]]) ^ flip, i};
  }
  const std::span<Entry> sorted = sort_entries(room.first(line.size), room.last(line.size));
  for (int64_t i = 0; i < line.size; ++i) {
    const int64_t position = sorted[i].position;
    const sdk::Widened<T> value = input[position * line.strides[0]];
    pointer_at<T>(at[1])[i * line.strides[1]] = static_cast<T>(value);
    pointer_at<int64_t>(at[2])[i * line.strides[2]] = position;
  }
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
      const std::span own(sdk::address<Entry>(launch.scratch()) + share.thread * room(), room());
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
