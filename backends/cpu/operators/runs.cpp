// The runs of equal elements in a vector.
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

/// (line, count, with_numbers, with_lengths) -> values, numbers, lengths
template <class T>
class Runs final : public DenseKernel {
 public:
  Runs(const sdk::Call& call, kr_dtype dtype)
      : length_(call.tensor(0).numel()),
        count_(call.integer(1)),
        line_(input(call, 0, {}, dtype)),
        values_(output(call, 0, {}, dtype)),
        numbers_(call.flag(2) ? output(call, 1, {}, KR_INT64) : Staged()),
        lengths_(call.flag(3) ? output(call, 2, {}, KR_INT64) : Staged()) {}

  void launch(sdk::Launch launch) override {
    const T* line = line_.read<T>(launch);
    T* values = values_.data<T>(launch);
    auto* numbers = numbers_.data<int64_t>(launch);
    auto* lengths = lengths_.data<int64_t>(launch);
    // Each element writes over the one after it in its run, as a branch would be a coin toss. The
    // lengths are the runs' starts at first.
    const auto note = [=](int64_t i, int64_t run) {
      values[run] = line[i];
      if (numbers != nullptr) numbers[i] = run;
      if (lengths != nullptr) lengths[run] = i;
    };
    const int64_t last = count_ - 1;
    int64_t run = last;
    for (int64_t i = length_ - 1; i > 0 && run >= 0; --i) {
      const bool is_start = line[i] != line[i - 1];
      note(i, run);
      run -= is_start;
    }
    note(0, 0);
    if (lengths != nullptr) {
      for (int64_t k = 0; k < last; ++k) lengths[k] = lengths[k + 1] - lengths[k];
      lengths[last] = length_ - lengths[last];
    }
    for (const Staged* each : {&values_, &numbers_, &lengths_}) each->write_back(launch);
  }

 private:
  int64_t length_;
  int64_t count_;
  Staged line_, values_, numbers_, lengths_;
};

}  // namespace

sdk::KernelPtr prepare_runs(const sdk::Call& call) { return for_register_type<Runs>(call); }

}  // namespace keyrail::cpu
