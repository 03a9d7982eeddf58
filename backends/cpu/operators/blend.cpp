// The sparse linear maps behind average pooling, upsampling, grid sampling and embedding bags.
#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

/// One of the [batch, taps, places] tables. They are read as they lie, since they may overlap.
template <class T>
class Table {
 public:
  Table() = default;
  Table(Staged staged, sdk::Integers strides) : staged_(std::move(staged)) {
    std::ranges::copy(strides, strides_.begin());
  }
  explicit Table(const sdk::Tensor& tensor) : Table(Staged(tensor.slot), tensor.strides) {}

  const Staged& staged() const { return staged_; }

  Matrix<T> of(sdk::Launch launch, int64_t sample) const {
    T* data = staged_.data<T>(launch);
    return {data == nullptr ? data : data + sample * strides_[0], strides_[1], strides_[2]};
  }

 private:
  Staged staged_;
  std::array<int64_t, 3> strides_{};
};

/// Sees two tensors that differ only in `dim` as [batch, slices, dim, width].
class BlendKernel : public DenseKernel {
 protected:
  /// Arguments from `dim_position` on are (dim, sources, targets). `model` sets the layout.
  BlendKernel(const sdk::Call& call, int dim_position, const sdk::Tensor& other,
              const sdk::Tensor& model)
      : order_(memory_order(model)) {
    const sdk::Tensor self = call.tensor(0);
    const auto dim = static_cast<int>(call.integer(dim_position));
    const sdk::Integers table =
        call.tensor(dim_position + (call.has(dim_position + 1) ? 1 : 2)).sizes;
    batch_ = table[0];
    if (batch_ > 1) std::ranges::stable_partition(order_, [](int d) { return d == 0; });
    const int64_t width = dense_strides(self.sizes, order_)[dim];
    shape_ = {.taps = table[1],
              .places = table[2],
              .slices = self.numel() / (batch_ * self.sizes[dim] * width),
              .source_size = self.sizes[dim],
              .target_size = other.sizes[dim],
              .width = width};
    const int64_t lines = batch_ * shape_.slices;
    threads_ =
        useful_threads(lines * shape_.taps * shape_.places * (width + 2) * 2 + other.numel());
    if (width == 1 && shape_.slices >= kLeastSlicesInLanes) {
      room_per_thread_ = kMostLanes * (shape_.source_size + shape_.target_size);
      threads_ = static_cast<int>(std::min<int64_t>(threads_, lines / kLeastSlicesInLanes));
    }
    room_ = reserve_floats(threads_ * room_per_thread_);
    self_ = input(call, 0, order_);
    sources_ = Table<const int64_t>(call.tensor(dim_position + 1));
    targets_ = Table<const int64_t>(call.tensor(dim_position + 2));
  }

  const Order& order() const { return order_; }

  /// Shares out runs of slices if it `may_split_slices`, and where those are too few, parts of the
  /// targets. No two threads then write the same element.
  void run(sdk::Launch launch, void (*loop)(const BlendJob&), float* other,
           const Table<float>& weights, bool may_split_slices) const {
    BlendJob whole = shape_;
    whole.self = self_.read(launch);
    const int64_t run = !may_split_slices ? whole.slices : room_per_thread_ > 0 ? kMostLanes : 1;
    const int64_t runs = divide_up(whole.slices, run);
    const int64_t parts = batch_ * runs >= 4 * int64_t{threads_}
                              ? 1
                              : threads_ / std::gcd(batch_ * runs, int64_t{threads_});
    parallel_for(batch_ * runs * parts, threads_, [&](Share share) {
      for (int64_t task = share.begin; task < share.end;) {
        const int64_t sample = task / parts / runs;
        const int64_t first = task / parts % runs;
        const int64_t count = parts > 1 ? 1 : std::min(runs - first, share.end - task);
        const Share part = share_of(whole.target_size, parts, task % parts);
        const int64_t slice = sample * whole.slices + first * run;
        BlendJob job = whole;
        job.slices = std::min(count * run, whole.slices - first * run);
        job.begin = part.begin;
        job.end = part.end;
        job.sources = sources_.of(launch, sample);
        job.targets = targets_.of(launch, sample);
        job.weights = weights.of(launch, sample);
        job.self += slice * job.source_size * job.width;
        job.other = other + slice * job.target_size * job.width;
        if (room_per_thread_ > 0)
          job.room = room_.in<float>(launch) + share.thread * room_per_thread_;
        loop(job);
        task += count;
      }
    });
  }

 private:
  static constexpr int64_t kLeastSlicesInLanes = 6;

  Order order_;
  int64_t batch_;
  BlendJob shape_{};
  int threads_;
  int64_t room_per_thread_ = 0;
  Region room_;
  Staged self_;
  Table<const int64_t> sources_, targets_;
};

/// (self, dim, sources, targets, weights, size) -> other
class Blend final : public BlendKernel {
 public:
  explicit Blend(const sdk::Call& call)
      : BlendKernel(call, 1, call.output(0), call.output(0)),
        weights_(call.tensor(4)),
        output_(output(call, 0, order())) {
    if (call.tensor(4).dtype != KR_FLOAT32)
      weights_ = {input(call, 4), dense_strides(call.tensor(4).sizes, row_major(3))};
  }

  void launch(sdk::Launch launch) override {
    weights_.staged().read(launch);
    run(launch, isa().blend, output_.data(launch), weights_, true);
    output_.write_back(launch);
  }

 private:
  Table<float> weights_;
  Staged output_;
};

/// (self, other, dim, sources, targets) -> weights
class BlendProducts final : public BlendKernel {
 public:
  explicit BlendProducts(const sdk::Call& call)
      : BlendKernel(call, 2, call.tensor(1), call.tensor(0)),
        entries_(call.output(0).numel()),
        other_(input(call, 1, order())),
        weights_(output(call, 0), dense_strides(call.output(0).sizes, row_major(3))) {}

  void launch(sdk::Launch launch) override {
    other_.read(launch);
    std::fill_n(weights_.staged().data(launch), entries_, 0.0F);
    run(launch, isa().blend_products, other_.data(launch), weights_, false);
    weights_.staged().write_back(launch);
  }

 private:
  int64_t entries_;
  Staged other_;
  Table<float> weights_;
};

}  // namespace

sdk::KernelPtr prepare_blend(const sdk::Call& call) { return std::make_unique<Blend>(call); }

sdk::KernelPtr prepare_blend_products(const sdk::Call& call) {
  return std::make_unique<BlendProducts>(call);
}

}  // namespace keyrail::cpu
