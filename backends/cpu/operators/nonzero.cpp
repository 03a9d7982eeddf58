// The coordinates of the elements that are not zero.
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWorkPerElement = 8;
constexpr int64_t kRun = 512;

/// (self, size, fill_value) -> coordinates
class Nonzero final : public DenseKernel {
 public:
  explicit Nonzero(const sdk::Call& call)
      : sizes_(call.tensor(0).sizes.begin(), call.tensor(0).sizes.end()),
        numel_(call.tensor(0).numel()),
        wanted_(call.integer(1)),
        fill_(call.integer(2)),
        parts_(useful_threads(numel_ * kWorkPerElement)),
        starts_(reserve(parts_ * int64_t{sizeof(int64_t)})),
        flags_(input(call, 0, {}, KR_BOOL)),
        output_(output(call, 0, {}, KR_INT64)) {}

  void launch(sdk::Launch launch) override {
    const auto* flags = flags_.read<std::uint8_t>(launch);
    auto* output = output_.data<int64_t>(launch);
    auto* starts = starts_.in<int64_t>(launch);
    const auto each_part = [&](const auto& visit) {
      parallel_for(parts_, parts_, [&](Share share) {
        for (int64_t part = share.begin; part < share.end; ++part)
          visit(share_of(numel_, parts_, part));
      });
    };
    each_part([&](Share part) {
      starts[part.thread] =
          part.end - part.begin - std::count(flags + part.begin, flags + part.end, 0);
    });
    const int64_t found = std::min(std::reduce(starts, starts + parts_), wanted_);
    std::exclusive_scan(starts, starts + parts_, starts, int64_t{0});
    each_part([&](Share part) { list(flags, part, starts[part.thread], output); });
    std::fill(output + found * rank(), output + wanted_ * rank(), fill_);
    output_.write_back(launch);
  }

 private:
  int64_t rank() const { return std::ssize(sizes_); }

  /// Writes the coordinates of the part's true flags, from row `row` of the output on.
  void list(const std::uint8_t* flags, Share part, int64_t row, int64_t* output) const {
    const int64_t last = rank() - 1;
    std::array<int64_t, KR_MAX_RANK> at;
    for (int64_t d = last, rest = part.begin; d >= 0; rest /= sizes_[d--]) at[d] = rest % sizes_[d];
    for (int64_t next = part.begin; next < part.end && row < wanted_;) {
      const int64_t length = std::min({kRun, part.end - next, sizes_[last] - at[last]});
      std::array<std::int32_t, kRun> hits;
      int64_t count = 0;
      for (std::int32_t i = 0; i < length; ++i) {  // a branch would be a coin toss
        hits[count] = i;
        count += flags[next + i] != 0 ? 1 : 0;
      }
      count = std::min(count, wanted_ - row);
      int64_t* rows = output + row * (last + 1);
      for (int64_t d = 0; d <= last; ++d) {
        const int64_t first = at[d];
        for (int64_t i = 0; i < count; ++i)
          rows[i * (last + 1) + d] = first + (d == last ? hits[i] : 0);
      }
      row += count;
      next += length;
      at[last] += length;
      for (int64_t d = last; d > 0 && at[d] == sizes_[d]; --d) {
        at[d] = 0;
        ++at[d - 1];
      }
    }
  }

  std::vector<int64_t> sizes_;
  int64_t numel_;
  int64_t wanted_;
  int64_t fill_;
  int parts_;
  Region starts_;
  Staged flags_, output_;
};

}  // namespace

sdk::KernelPtr prepare_nonzero(const sdk::Call& call) { return std::make_unique<Nonzero>(call); }

}  // namespace keyrail::cpu
