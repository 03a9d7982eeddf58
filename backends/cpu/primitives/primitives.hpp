// A kernel for each of the seven primitives.
#pragma once

#include <keyrail/sdk/kernel.hpp>

namespace keyrail::cpu {

sdk::KernelPtr prepare_map(const kr_primitive& primitive);
sdk::KernelPtr prepare_reduce(const kr_primitive& primitive);
sdk::KernelPtr prepare_matmul(const kr_primitive& primitive);
sdk::KernelPtr prepare_gather(const kr_primitive& primitive);
sdk::KernelPtr prepare_scatter(const kr_primitive& primitive);
sdk::KernelPtr prepare_scan(const kr_primitive& primitive);
sdk::KernelPtr prepare_sort(const kr_primitive& primitive);

/// Null unless the map is from one or two dense masks to a third.
sdk::KernelPtr prepare_flag_map(const kr_primitive& primitive);

}  // namespace keyrail::cpu
