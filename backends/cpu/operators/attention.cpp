// Scaled dot-product attention over [batch, heads, length, width] tensors.
#include "isa.hpp"
#include "operators/layouts.hpp"
#include "operators/operators.hpp"

namespace keyrail::cpu {
namespace {

constexpr int64_t kWidestHead = 1024;  // panels of this many rows go on the stack

/// Results are laid out as a model next wants them, with the heads side by side.
constexpr std::array kResultOrder{0, 2, 1, 3};

/// A matrix for each head. It is staged only if the loops need its rows contiguous and they are
/// not.
class Heads {
 public:
  Heads() = default;
  Heads(DenseKernel& kernel, const sdk::Tensor& tensor, kr_role role, bool any_strides = false)
      : staged_(tensor.slot) {
    if (!tensor.present()) return;
    strides_.assign(tensor.strides.begin(), tensor.strides.end());
    if (tensor.sizes[3] == 1) strides_[3] = 1;
    if (tensor.dtype == KR_FLOAT32 && (any_strides || strides_[3] == 1)) return;
    staged_ = kernel.stage(tensor, role);
    strides_ = dense_strides(tensor.sizes, row_major(4));
  }

  const Staged& staged() const { return staged_; }

  Matrix<float> at(sdk::Launch launch, int64_t batch, int64_t head) const {
    float* data = staged_.data(launch);
    if (data == nullptr) return {};
    return {data + batch * strides_[0] + head * strides_[1], strides_[2], strides_[3]};
  }

 private:
  Staged staged_;
  std::vector<int64_t> strides_;
};

/// Forward: (query, key, value, mask?, is_causal, scale) -> (output, logsumexp)
/// Backward: (grad_output, query, key, value, mask?, output, logsumexp, is_causal, scale)
///     -> (grad_query, grad_key, grad_value)
class Attention final : public DenseKernel {
 public:
  Attention(const sdk::Call& call, bool backward) : backward_(backward) {
    const int first = backward ? 1 : 0;
    const sdk::Tensor query = call.tensor(first);
    const sdk::Tensor value = call.tensor(first + 2);
    batches_ = query.sizes[0];
    heads_ = query.sizes[1];
    shape_.queries = query.sizes[2];
    shape_.keys = value.sizes[2];
    shape_.width = query.sizes[3];
    shape_.value_width = value.sizes[3];
    shape_.causal = call.flag(backward ? 7 : 4);
    shape_.scale = static_cast<float>(call.real(backward ? 8 : 5));
    threads_ =
        useful_threads(batches_ * heads_ * shape_.queries * shape_.keys * (8 + shape_.width / 4));

    for (int i = kQuery; i <= kMask; ++i) {
      tensors_[i] = {*this, call.tensor(first + i), KR_ROLE_INPUT, i != kQuery};
    }
    const auto result = [&](int index) {
      return Heads(*this, call.output(index, kResultOrder), KR_ROLE_OUTPUT);
    };
    if (backward) {
      tensors_[kGradient] = {*this, call.tensor(0), KR_ROLE_INPUT};
      tensors_[kOutput] = {*this, call.tensor(5), KR_ROLE_INPUT};
      logsumexp_ = input(call, 6);
      for (int i = 0; i < 3; ++i) tensors_[kQueryGradient + i] = result(i);
    } else {
      tensors_[kOutput] = result(0);
      logsumexp_ = output(call, 1);
    }
  }

  void launch(sdk::Launch launch) override {
    const int first_written = backward_ ? kQueryGradient : kOutput;
    for (int i = 0; i < first_written; ++i) tensors_[i].staged().read(launch);
    backward_ ? run_backward(launch) : run_forward(launch);
    for (int i = first_written; i < kRoles; ++i) tensors_[i].staged().write_back(launch);
  }

 private:
  enum Role {
    kQuery,
    kKey,
    kValue,
    kMask,
    kGradient,
    kOutput,
    kQueryGradient,
    kKeyGradient,
    kValueGradient,
    kRoles
  };

  AttentionJob job_for(sdk::Launch launch, int64_t index) const {
    const auto at = [&](Role role) {
      return tensors_[role].at(launch, index / heads_, index % heads_);
    };
    AttentionJob job = shape_;
    job.query = at(kQuery).view();
    job.key = at(kKey).view();
    job.value = at(kValue).view();
    job.mask = at(kMask).view();
    job.output = at(kOutput);
    job.logsumexp = logsumexp_.data(launch) + index * job.queries;
    job.gradient = at(kGradient).view();
    job.query_gradient = at(kQueryGradient);
    job.key_gradient = at(kKeyGradient);
    job.value_gradient = at(kValueGradient);
    return job;
  }

  void run_forward(sdk::Launch launch) const {
    const int64_t blocks = divide_up(shape_.queries, kQueryBlock);
    parallel_for(batches_ * heads_ * blocks, threads_, [&](Share share) {
      for (int64_t task = share.begin; task < share.end; ++task) {
        // Late causal blocks cost more, so they alternate with early ones.
        const int64_t turn = task % blocks;
        const int64_t block = turn % 2 == 0 ? turn / 2 : blocks - 1 - turn / 2;
        isa().attend(job_for(launch, task / blocks), block * kQueryBlock);
      }
    });
    logsumexp_.write_back(launch);
  }

  void run_backward(sdk::Launch launch) const {
    logsumexp_.read(launch);
    parallel_for(batches_ * heads_, threads_, [&](Share share) {
      for (int64_t i = share.begin; i < share.end; ++i)
        isa().attention_gradient(job_for(launch, i));
    });
  }

  bool backward_;
  int64_t batches_;
  int64_t heads_;
  AttentionJob shape_{};
  int threads_;
  std::array<Heads, kRoles> tensors_;
  Staged logsumexp_;
};

sdk::KernelPtr prepare(const sdk::Call& call, bool backward) {
  const sdk::Integers query = call.tensor(backward ? 1 : 0).sizes;
  const sdk::Integers key = call.tensor(backward ? 2 : 1).sizes;
  const sdk::Integers value = call.tensor(backward ? 3 : 2).sizes;
  const bool same_heads = std::ranges::equal(query.first(2), key.first(2)) &&
                          std::ranges::equal(query.first(2), value.first(2));
  if (!same_heads || std::max(query[3], value[3]) > kWidestHead) return nullptr;
  return std::make_unique<Attention>(call, backward);
}

}  // namespace

sdk::KernelPtr prepare_attention(const sdk::Call& call) { return prepare(call, false); }
sdk::KernelPtr prepare_attention_backward(const sdk::Call& call) { return prepare(call, true); }

}  // namespace keyrail::cpu
