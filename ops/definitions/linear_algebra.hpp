// What the table's entries for linear algebra call. support.hpp includes this.
#pragma once

namespace keyrail {

/// Both also check the dtype.
void check_matrices(const TensorHandle& matrices);
void check_square(const TensorHandle& matrices);

void check_pivoting(bool pivot);
void check_no_driver(std::optional<std::string_view> driver);

inline IntList batch_of(const TensorHandle& matrices) { return matrices.sizes().drop_last(2); }

/// An identity matrix, expanded to the shape of `matrices`.
Tensor identities_like(const Tensor& matrices);

/// Declares an output of matrices that lie column by column.
void add_matrices(Lowering& lowering, IntList batch, int64_t rows, int64_t columns, DType dtype);

// factorization.cpp
void shape_of_square(Lowering& lowering, const Place& matrices);
void shape_of_lu(Lowering& lowering, const Place& matrices);
void shape_of_eigh(Lowering& lowering, const Place& matrices, std::string_view triangle,
                   bool with_vectors);
void shape_of_eig(Lowering& lowering, const Place& matrices, bool with_vectors);
Triple compose_empty_svd(const Tensor& matrices, bool full_matrices);

// solving.cpp
void shape_of_solution(Lowering& lowering, const Place& matrices, const Place& sides);
void shape_of_least_squares(Lowering& lowering, const Place& matrices, const Place& sides);

}  // namespace keyrail
