// Kernels of the library operators. Their tensors are float32, float64 or complex.
#pragma once

#include <keyrail/sdk/kernel.hpp>

namespace keyrail::cpu {

sdk::KernelPtr prepare_cholesky(const sdk::Call& call);
sdk::KernelPtr prepare_lu(const sdk::Call& call);
sdk::KernelPtr prepare_pivot_order(const sdk::Call& call);
sdk::KernelPtr prepare_reflectors(const sdk::Call& call);
sdk::KernelPtr prepare_reflector_product(const sdk::Call& call);

// Each of these three also serves the operator that gives only values.
sdk::KernelPtr prepare_eigh(const sdk::Call& call);
sdk::KernelPtr prepare_eig(const sdk::Call& call);
sdk::KernelPtr prepare_svd(const sdk::Call& call);

sdk::KernelPtr prepare_solve_triangular(const sdk::Call& call);
sdk::KernelPtr prepare_least_squares(const sdk::Call& call);
sdk::KernelPtr prepare_matrix_exp(const sdk::Call& call);

/// All three Fourier transforms, which their dtypes tell apart.
sdk::KernelPtr prepare_fourier(const sdk::Call& call);

}  // namespace keyrail::cpu
