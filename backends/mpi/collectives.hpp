#pragma once

#include <keyrail/sdk/backend.hpp>

namespace keyrail::mpi {

sdk::KernelPtr prepare_exchange(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_begin_sum(sdk::Device& device, const sdk::Call& call);
sdk::KernelPtr prepare_finish_sum(sdk::Device& device, const sdk::Call& call);

}  // namespace keyrail::mpi
