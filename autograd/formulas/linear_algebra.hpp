// Gradients of factorizations and solvers. formulas.hpp includes this. A gradient that a formula is
// given may be undefined where the operator has several results.
#pragma once

namespace keyrail::autograd {

inline Tensor diagonal_of(const Tensor& matrices) { return matrices.diagonal(0, -2, -1); }

// factorization.cpp

/// For the lower factor. It is Hermitian, as the input is taken to be.
Tensor cholesky_gradient(const Tensor& grad, const Tensor& lower);
Tensor lu_gradient(const Tensor& grad, const Tensor& packed, const Tensor& pivots);
Tensor qr_gradient(Tensor q_grad, Tensor r_grad, const Tensor& q, const Tensor& r,
                   std::string_view mode);
Tensor eigh_gradient(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                     const Tensor& vectors);
Tensor eig_gradient(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                    const Tensor& vectors);
Tensor svd_gradient(Tensor u_grad, const Tensor& values_grad, Tensor vh_grad, Tensor u,
                    const Tensor& values, Tensor vh);

// solving.cpp

std::tuple<Tensor, Tensor> triangular_gradients(const Tensor& grad, const Tensor& matrices,
                                                const Tensor& solution, bool upper,
                                                bool unitriangular, bool wants_first);

// The saved factors are constants, so a pass that is recorded factors again.
Tensor adjoint_solve(const Tensor& matrices, const Tensor& packed, const Tensor& pivots,
                     const Tensor& sides, bool is_recorded);
Tensor adjoint_inverse(const Tensor& matrices, const Tensor& packed, const Tensor& pivots,
                       bool is_recorded);
std::tuple<Tensor, Tensor> solve_gradients(const Tensor& sides_grad, const Tensor& solution,
                                           bool wants_first);

/// The gradient of a Cholesky factor for that of the matrix. As in PyTorch it is not triangular.
Tensor factor_gradient(const Tensor& grad, const Tensor& factor, bool upper);

/// The conjugated cofactors, of singular matrices too. Only the first form can be differentiated.
Tensor cofactors(const Tensor& matrices);
Tensor cofactors(const Tensor& packed, const Tensor& pivots);

Tensor slogdet_gradient(const Tensor& sign_grad, const Tensor& logarithm_grad, const Tensor& sign,
                        const Tensor& adjoint_inverse);
Tensor pinv_gradient(const Tensor& grad, const Tensor& matrices, const Tensor& inverse);
Tensor matrix_exp_gradient(const Tensor& grad, const Tensor& matrices);

}  // namespace keyrail::autograd
