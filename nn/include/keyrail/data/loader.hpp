#pragma once

#include <array>
#include <keyrail/ops/ops.hpp>

namespace keyrail::data {

struct LoaderOptions {
  int64_t batch_size = 1;
  bool shuffle = false;
  bool drop_last = false;          ///< leaves out a last batch that is not full
  std::uint64_t seed = 0;          ///< with the epoch's number, it alone decides the order
  std::optional<Device> device{};  ///< where batches go; unless given they stay with the data

  /// Under `mpirun`, deals the rows out to the ranks in turn. So that all get as many, the first
  /// few are dealt twice, or with `drop_last` the last few not at all.
  bool sharded = false;
};

/// Decides which rows form each batch of each epoch.
class Batcher {
 public:
  Batcher(Span<Tensor> tensors, LoaderOptions options);

  /// Batches per epoch.
  int64_t size() const;

  /// The number of the next pass, from 0. Set it when resuming from a checkpoint.
  int64_t epoch() const { return epoch_; }
  void set_epoch(int64_t epoch);

 protected:
  /// The order of the rows.
  Tensor start_epoch();
  Tensor take_batch(const Tensor& data, const Tensor& order, int64_t batch) const;

 private:
  LoaderOptions options_;
  int64_t all_rows_;
  int64_t rows_;  ///< of this rank
  int64_t epoch_ = 0;
};

/// Batches of N tensors whose rows belong together. Each loop over it is one epoch:
///
///     Loader loader({images, labels}, {.batch_size = 64, .shuffle = true});
///     for (const auto& [x, y] : loader) ...
template <std::size_t N>
class Loader : public Batcher {
 public:
  using Batch = std::array<Tensor, N>;

  struct Iterator {
    Batch operator*() const {
      Batch batch = loader->tensors_;
      for (Tensor& tensor : batch) tensor = loader->take_batch(tensor, order, position);
      return batch;
    }
    Iterator& operator++() {
      ++position;
      return *this;
    }
    bool operator==(const Iterator& other) const { return position == other.position; }

    const Loader* loader;
    Tensor order;
    int64_t position;
  };

  Loader(const Tensor (&tensors)[N], LoaderOptions options)
      : Batcher({tensors, N}, options), tensors_(std::to_array(tensors)) {}

  Iterator begin() { return {this, start_epoch(), 0}; }
  Iterator end() const { return {this, Tensor(), size()}; }

 private:
  Batch tensors_;
};

}  // namespace keyrail::data
