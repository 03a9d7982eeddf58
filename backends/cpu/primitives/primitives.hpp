// A kernel for each of the seven primitives.
#pragma once

#include <keyrail/sdk/kernel.hpp>

namespace keyrail::cpu {

struct Space;

sdk::KernelPtr prepare_map(const kr_primitive& primitive);
sdk::KernelPtr prepare_reduce(const kr_primitive& primitive);
sdk::KernelPtr prepare_matmul(const kr_primitive& primitive);
sdk::KernelPtr prepare_gather(const kr_primitive& primitive);
sdk::KernelPtr prepare_scatter(const kr_primitive& primitive);
sdk::KernelPtr prepare_scan(const kr_primitive& primitive);
sdk::KernelPtr prepare_sort(const kr_primitive& primitive);

/// `space` is [M, N, K]. Null unless oneDNN has a kernel for it on bfloat16 instructions.
sdk::KernelPtr prepare_bfloat16_matmul(const kr_primitive& primitive, const Space& space);

/// Null unless the map is from one or two dense masks to a third.
sdk::KernelPtr prepare_flag_map(const kr_primitive& primitive);

}  // namespace keyrail::cpu
