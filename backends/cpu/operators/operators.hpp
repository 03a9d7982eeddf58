// Native kernels for the operators whose decompositions would be slow or large. Each takes a call
// whose first argument and first result, unless it is indices, widen to float32, and may decline
// it.
#pragma once

#include <keyrail/sdk/kernel.hpp>

namespace keyrail::cpu {

sdk::KernelPtr prepare_attention(const sdk::Call& call);
sdk::KernelPtr prepare_attention_backward(const sdk::Call& call);
sdk::KernelPtr prepare_batch_norm(const sdk::Call& call);
sdk::KernelPtr prepare_batch_norm_backward(const sdk::Call& call);
sdk::KernelPtr prepare_blend(const sdk::Call& call);
sdk::KernelPtr prepare_blend_products(const sdk::Call& call);
sdk::KernelPtr prepare_box_max_pool(const sdk::Call& call);
sdk::KernelPtr prepare_convolution(const sdk::Call& call);
sdk::KernelPtr prepare_convolution_backward_input(const sdk::Call& call);
sdk::KernelPtr prepare_convolution_backward_weight(const sdk::Call& call);
sdk::KernelPtr prepare_ctc(const sdk::Call& call);
sdk::KernelPtr prepare_ctc_backward(const sdk::Call& call);
sdk::KernelPtr prepare_grid_sampling(const sdk::Call& call);
sdk::KernelPtr prepare_grid_sampling_backward_input(const sdk::Call& call);
sdk::KernelPtr prepare_grid_sampling_backward_grid(const sdk::Call& call);
sdk::KernelPtr prepare_group_norm(const sdk::Call& call);
sdk::KernelPtr prepare_group_norm_backward(const sdk::Call& call);
sdk::KernelPtr prepare_label_hinges(const sdk::Call& call);
sdk::KernelPtr prepare_layer_norm(const sdk::Call& call);
sdk::KernelPtr prepare_layer_norm_backward(const sdk::Call& call);
sdk::KernelPtr prepare_log_softmax(const sdk::Call& call);
sdk::KernelPtr prepare_log_softmax_backward(const sdk::Call& call);
sdk::KernelPtr prepare_max_pool(const sdk::Call& call);
sdk::KernelPtr prepare_max_pool_backward(const sdk::Call& call);
sdk::KernelPtr prepare_pad(const sdk::Call& call);
sdk::KernelPtr prepare_pad_backward(const sdk::Call& call);
sdk::KernelPtr prepare_pairwise_distance(const sdk::Call& call);
sdk::KernelPtr prepare_pairwise_distance_backward(const sdk::Call& call);
sdk::KernelPtr prepare_softmax(const sdk::Call& call);
sdk::KernelPtr prepare_softmax_backward(const sdk::Call& call);
sdk::KernelPtr prepare_top_positions(const sdk::Call& call);
sdk::KernelPtr prepare_unpool(const sdk::Call& call);

// These take other dtypes too.
sdk::KernelPtr prepare_cummax(const sdk::Call& call);
sdk::KernelPtr prepare_cummin(const sdk::Call& call);
sdk::KernelPtr prepare_flip(const sdk::Call& call);
sdk::KernelPtr prepare_nonzero(const sdk::Call& call);
sdk::KernelPtr prepare_join_segments(const sdk::Call& call);
sdk::KernelPtr prepare_position_of_rank(const sdk::Call& call);
sdk::KernelPtr prepare_recurrence(const sdk::Call& call);
sdk::KernelPtr prepare_row_order(const sdk::Call& call);
sdk::KernelPtr prepare_runs(const sdk::Call& call);
sdk::KernelPtr prepare_search(const sdk::Call& call);
sdk::KernelPtr prepare_shuffle(const sdk::Call& call);
sdk::KernelPtr prepare_spread_segments(const sdk::Call& call);
sdk::KernelPtr prepare_tril(const sdk::Call& call);
sdk::KernelPtr prepare_triu(const sdk::Call& call);
sdk::KernelPtr prepare_unit_triangle(const sdk::Call& call);

}  // namespace keyrail::cpu
