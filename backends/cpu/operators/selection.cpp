// The position of the element of a given rank in each row, without sorting the row.
#include <keyrail/sdk/error.hpp>

#include "operators/layouts.hpp"
#include "operators/operators.hpp"
#include "primitives/sort_key.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 16;
constexpr int kDigitBits = 8;

/// The key of rank `rank`, which becomes its rank among equal keys. Each round keeps, in `kept`,
/// only the keys that have the right leading digit.
template <class Key>
Key select_key(const Key* keys, int64_t count, int64_t& rank, Key* kept) {
  for (;; keys = kept) {
    Key varying = 0;
    for (int64_t i = 0; i < count; ++i) varying |= keys[i] ^ keys[0];
    if (varying == 0) return keys[0];
    const int shift = std::max(static_cast<int>(std::bit_width(varying)) - kDigitBits, 0);
    const auto digit = [shift](Key key) { return key >> shift & ((1U << kDigitBits) - 1); };
    std::array<int64_t, 1 << kDigitBits> tally{};
    for (int64_t i = 0; i < count; ++i) ++tally[digit(keys[i])];
    Key chosen = 0;
    for (; rank >= tally[chosen]; ++chosen) rank -= tally[chosen];
    const int64_t all = std::exchange(count, 0);
    for (int64_t i = 0; i < all; ++i) {  // a branch would be a coin toss
      const Key key = keys[i];
      kept[count] = key;
      count += digit(key) == chosen ? 1 : 0;
    }
  }
}

/// (self, ranks, dim) -> positions
template <class T>
class PositionOfRank final : public DenseKernel {
 public:
  PositionOfRank(const sdk::Call& call, kr_dtype dtype)
      : rows_(rows_along(call.tensor(0), static_cast<int>(call.integer(2)))),
        threads_(static_cast<int>(std::min<int64_t>(
            useful_threads(call.tensor(0).numel() * kWorkPerElement), rows_.count))),
        keys_(reserve(threads_ * 2 * rows_.length * int64_t{sizeof(Key)})),
        input_(input(call, 0, with_last(call.tensor(0).rank(), call.integer(2)), dtype)),
        ranks_(input(call, 1, {}, KR_INT64)),
        positions_(output(call, 0, {}, KR_INT64)) {}

  void launch(sdk::Launch launch) override {
    const T* input = input_.read<T>(launch);
    const auto* ranks = ranks_.read<int64_t>(launch);
    auto* positions = positions_.data<int64_t>(launch);
    parallel_for(rows_.count, threads_, [&](Share share) {
      Key* keys = keys_.in<Key>(launch) + share.thread * 2 * rows_.length;
      for (int64_t row = share.begin; row < share.end; ++row)
        positions[row] = position_in(input + row * rows_.length, rows_.length, ranks[row], keys);
    });
    positions_.write_back(launch);
  }

 private:
  using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

  static int64_t position_in(const T* row, int64_t length, int64_t rank, Key* keys) {
    if (rank < 0 || rank >= length) throw sdk::Error(KR_INDEX_ERROR, "a rank is out of range");
    for (int64_t i = 0; i < length; ++i) keys[i] = static_cast<Key>(key_of(row[i]));
    const Key key = select_key(keys, length, rank, keys + length);
    const Key* found = std::find(keys, keys + length, key);
    for (; rank > 0; ++found) rank -= found[1] == key ? 1 : 0;
    return found - keys;
  }

  Rows rows_;
  int threads_;
  Region keys_;
  Staged input_, ranks_, positions_;
};

}  // namespace

sdk::KernelPtr prepare_position_of_rank(const sdk::Call& call) {
  return call.tensor(0).rank() == 0 ? nullptr : for_register_type<PositionOfRank>(call);
}

}  // namespace keyrail::cpu
