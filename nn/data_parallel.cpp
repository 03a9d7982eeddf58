#include <keyrail/autograd/autograd.hpp>
#include <keyrail/autograd/hooks.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/nn/data_parallel.hpp>
#include <keyrail/ops/ops.hpp>
#include <keyrail/plugins/settings.hpp>

namespace keyrail::nn {
namespace {

Tensor real_numbers(const Tensor& x) { return x.is_complex() ? x.view_as_real() : x; }

/// Parameters of one dtype and device, whose gradients travel as one vector.
class Bucket {
 public:
  bool takes(const Tensor& parameter, int64_t most_bytes) const {
    return parameter.dtype() == parameters_[0].dtype() &&
           parameter.device() == parameters_[0].device() && bytes_ < most_bytes;
  }

  void add(const NamedTensor& parameter) {
    parameters_.push_back(parameter.tensor);
    counts_.push_back(real_numbers(parameter.tensor.detach()).numel());
    bytes_ += parameter.tensor.nbytes();
    description_ += fmt::format(" {}{}", parameter.name, parameter.tensor.sizes());
  }

  bool is_complete() const { return arrived >= parameters_.size(); }
  bool has_begun() const { return ticket_.defined(); }

  /// `prefix` tells a second sum of one pass from the first sum of the next, on another rank.
  void begin(const std::string& prefix = "") {
    Tensors parts;
    for (const Tensor& parameter : parameters_) {
      const Tensor grad = parameter.grad();
      parts.push_back(real_numbers(grad.defined() ? grad : zeros_like(parameter)).reshape(-1));
    }
    const Tensor joined = cat(parts);
    dtype_ = widened(joined.dtype());
    count_ = joined.numel();
    ticket_ = _begin_sum(joined.to(cpu_device(), dtype_), prefix + description_);
    arrived_before = arrived;
  }

  Tensor finish() { return _finish_sum(std::exchange(ticket_, {}), count_, dtype_); }

  void deliver(const Tensor& sum) const {
    const Tensors parts = sum.to(parameters_[0].device()).split_with_sizes(counts_);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const Tensor& parameter = parameters_[i];
      if (!parameter.requires_grad()) continue;
      if (!parameter.grad().defined()) parameter.set_grad(empty_like(parameter));
      const Tensor target = real_numbers(parameter.grad());
      div_out(target, parts[i].view(target.sizes()), distributed::world_size());
    }
  }

  std::size_t arrived = 0;
  std::size_t arrived_before = 0;  ///< the sum began

 private:
  std::vector<Tensor> parameters_;
  Dims counts_;
  int64_t bytes_ = 0;
  std::string description_ = "the gradients of";
  Tensor ticket_;
  int64_t count_ = 0;
  DType dtype_ = float32;
};

}  // namespace

class DataParallel::Averager {
 public:
  Averager(const Module& model, int64_t bucket_bytes) {
    // Gradients come about in the reverse order of the layers.
    const std::vector<NamedTensor> parameters = model.named_parameters();
    for (auto each = parameters.rbegin(); each != parameters.rend(); ++each) {
      const Tensor& parameter = each->tensor;
      if (parameter.numel() == 0) continue;
      // One that is frozen now may be thawed later, and then ends the pass with an error.
      if (!parameter.requires_grad()) {
        frozen_.push_back(*each);
        continue;
      }
      if (buckets_.empty() || !buckets_.back().takes(parameter, bucket_bytes))
        buckets_.emplace_back();
      buckets_.back().add(*each);
      hooks_.push_back(autograd::register_post_accumulate_hook(
          parameter,
          [this, bucket = buckets_.size() - 1](const Tensor& grad) { arrive(bucket, grad); }));
    }
  }

  Averager(const Averager&) = delete;
  Averager& operator=(const Averager&) = delete;
  ~Averager() {
    for (const autograd::HookHandle& hook : hooks_) hook.remove();
  }

  bool averages = true;

 private:
  void arrive(std::size_t bucket, const Tensor& grad) {
    if (!averages) return;
    check<Error>(!grad.requires_grad(),
                 "DataParallel cannot average gradients that have a graph; use all_reduce");
    if (!std::exchange(is_in_pass_, true))
      autograd::call_after_pass([this](bool succeeded) { end_pass(succeeded); });
    ++buckets_[bucket].arrived;
    const NoGradGuard unrecorded;
    // In the same order on all ranks, whichever gradients each has.
    while (next_ < buckets_.size() && buckets_[next_].is_complete()) buckets_[next_++].begin();
  }

  void end_pass(bool succeeded) {
    const NoGradGuard unrecorded;
    std::exception_ptr failure;
    const auto attempt = [&](auto step) {
      try {
        step();
      } catch (Error& error) {
        error.blame("DataParallel");
        if (!failure) failure = std::current_exception();
        succeeded = false;
      }
    };
    for (Bucket& bucket : buckets_) {
      if (succeeded && !bucket.has_begun()) attempt([&] { bucket.begin(); });
    }
    for (Bucket& bucket : buckets_) {
      if (bucket.has_begun()) attempt([&] { settle(bucket, succeeded); });
      bucket.arrived = 0;
    }
    next_ = 0;
    is_in_pass_ = false;
    if (failure) std::rethrow_exception(failure);
    for (const auto& [name, parameter] : frozen_)
      check<Error>(!parameter.requires_grad(),
                   "DataParallel: '{}' has been thawed; make a new DataParallel", name);
  }

  static void settle(Bucket& bucket, bool succeeded) {
    Tensor sum = bucket.finish();
    if (!succeeded) return;
    if (bucket.arrived > bucket.arrived_before) {  // a pass within the pass has added more
      bucket.begin("a nested pass's share of ");
      sum = bucket.finish();
    }
    bucket.deliver(sum);
  }

  std::vector<Bucket> buckets_;
  std::vector<NamedTensor> frozen_;
  std::vector<autograd::HookHandle> hooks_;
  std::size_t next_ = 0;
  bool is_in_pass_ = false;
};

DataParallel::DataParallel(const Module& model, DataParallelOptions options) : model_(model) {
  check(options.bucket_bytes > 0, "DataParallel: bucket_bytes is {}, not positive",
        options.bucket_bytes);
  if (distributed::world_size() == 1) return;
  for (const auto& [name, tensor] : model.state_dict()) try {
      tensor.broadcast_();
    } catch (Error& error) {
      error.blame(fmt::format("DataParallel, at '{}'", name));
      throw;
    }
  averager_ = std::make_unique<Averager>(model, options.bucket_bytes);
}

DataParallel::~DataParallel() = default;

void DataParallel::set_averaging(bool averages) {
  if (averager_) averager_->averages = averages;
}

void DataParallel::save_checkpoint(const std::string& path, const optim::Optimizer& optimizer,
                                   Metadata metadata) const {
  std::exception_ptr failure;
  try {
    if (distributed::rank() == 0)
      keyrail::save_checkpoint(path, model_, optimizer, std::move(metadata));
  } catch (...) {
    failure = std::current_exception();
  }
  const auto is_written = full({}, !failure, bool_, cpu_device()).broadcast().item<bool>();
  if (failure) std::rethrow_exception(failure);
  check<Error>(is_written, "{}: rank 0 could not write it", path);
}

}  // namespace keyrail::nn
