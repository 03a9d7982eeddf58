// Binary searches of sorted rows.
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerProbe = 8;
constexpr int64_t kAbreast = 16;  // searches that wait for memory together

/// As in a sort, NaN is last. This has no branch to mispredict.
template <class T>
int64_t sorts_before(T a, T b) {
  // NOLINTNEXTLINE(misc-redundant-expression): the test for NaN
  return int64_t{!(a >= b)} & int64_t{a == a};
}

template <class T, bool kRight>
void search(const T* sorted, int64_t length, const T* values, int64_t count, int64_t* places) {
  const auto passes = [](T value, T element) {
    return kRight ? 1 - sorts_before(value, element) : sorts_before(element, value);
  };
  std::fill_n(places, count, 0);
  for (int64_t left = length; left > 0;) {
    const int64_t leap = divide_up(left, 2);
    for (int64_t i = 0; i < count; ++i)
      places[i] += leap & -passes(values[i], sorted[places[i] + leap - 1]);
    left -= leap;
  }
}

/// (sorted, values, right) -> places
template <class T>
class Search final : public DenseKernel {
 public:
  Search(const sdk::Call& call, kr_dtype dtype)
      : length_(call.tensor(0).sizes[1]),
        rows_(rows_along(call.tensor(1), 1)),
        search_(call.flag(2) ? search<T, true> : search<T, false>),
        threads_(useful_threads(call.tensor(1).numel() * kWorkPerProbe *
                                std::bit_width<std::uint64_t>(length_))),
        sorted_(input(call, 0, {}, dtype)),
        values_(input(call, 1, {}, dtype)),
        places_(output(call, 0, {}, KR_INT64)) {}

  void launch(sdk::Launch launch) override {
    const T* sorted = sorted_.read<T>(launch);
    const T* values = values_.read<T>(launch);
    auto* places = places_.data<int64_t>(launch);
    parallel_for(rows_.count * rows_.length, threads_, [&](Share share) {
      for (int64_t next = share.begin; next < share.end;) {
        const int64_t row = next / rows_.length;
        const int64_t count =
            std::min({kAbreast, share.end - next, (row + 1) * rows_.length - next});
        search_(sorted + row * length_, length_, values + next, count, places + next);
        next += count;
      }
    });
    places_.write_back(launch);
  }

 private:
  int64_t length_;
  Rows rows_;
  decltype(&search<T, true>) search_;
  int threads_;
  Staged sorted_, values_, places_;
};

}  // namespace

sdk::KernelPtr prepare_search(const sdk::Call& call) { return for_register_type<Search>(call); }

}  // namespace keyrail::cpu
