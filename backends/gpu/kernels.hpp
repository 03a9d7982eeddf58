// Each of these adds the passes of one primitive or operator. kernel.h in the SDK says what they
// compute.
#pragma once

#include "emitter.hpp"

namespace keyrail::gpu {

/// Puts dimensions of size 1 at `begin` until the `rank` dimensions there are `wanted`. Returns the
/// new rank.
int pad_rank(Space& space, int begin, int rank, int wanted);

void plan_map(Plan& plan, Space space, const Program& program);
void plan_reduce(Plan& plan, Space space, int reduced_rank, const Program& program,
                 const Program& epilogue);
void plan_matmul(Plan& plan, Space space, const Program& epilogue);
void plan_gather(Plan& plan, Space space, int64_t extent, int64_t step);
void plan_scatter(Plan& plan, const Space& space, int64_t extent, int64_t step,
                  kr_combiner combiner);
void plan_scan(Plan& plan, Space space, kr_combiner combiner);
void plan_sort(Plan& plan, Space space, bool descending);

inline std::unique_ptr<Plan> plan_for(sdk::Device& device, const sdk::Call& call) {
  return std::make_unique<Plan>(device, call.raw().operator_name, call.tensor(0).numel());
}

sdk::KernelPtr prepare_softmax(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_softmax_backward(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_layer_norm_forward(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_layer_norm_backward(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_batch_norm_forward(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_batch_norm_backward(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_convolution_forward(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_convolution_backward_input(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_convolution_backward_weight(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_max_pool_forward(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_max_pool_backward(sdk::Device& device, const sdk::Call& call);

}  // namespace keyrail::gpu
