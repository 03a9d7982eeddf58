// Training one model on every rank, each with its own share of the data.
#pragma once

#include <keyrail/nn/checkpoint.hpp>
#include <keyrail/ops/world.hpp>

namespace keyrail::nn {

struct DataParallelOptions {
  int64_t bucket_bytes = 4 << 20;  ///< this much of the gradients is sent at once
};

/// While one lives, each `backward` leaves in the parameters' `grad()` the mean over all ranks. A
/// parameter that a rank did not use counts as zeros there. The model must outlive it.
class DataParallel {
 public:
  /// Gives every rank the parameters and buffers of rank 0.
  explicit DataParallel(const Module& model, DataParallelOptions options = {});
  DataParallel(const DataParallel&) = delete;
  DataParallel& operator=(const DataParallel&) = delete;
  ~DataParallel();

  /// While this is off, gradients only add up on each rank. The next pass with it on averages all.
  void set_averaging(bool averages);

  /// Rank 0 writes. Every rank returns once the file is whole, or throws if that failed.
  void save_checkpoint(const std::string& path, const optim::Optimizer& optimizer,
                       Metadata metadata = {}) const;

 private:
  class Averager;

  const Module& model_;
  std::unique_ptr<Averager> averager_;
};

}  // namespace keyrail::nn
