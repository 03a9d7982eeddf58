#include "generated/definitions.hpp"
#include "program/builder.hpp"

namespace keyrail {
namespace {

using program::Value;

/// Lowers a matrix product and the formula of its epilogue.
class Product {
 public:
  /// `a` is how to read `left` as [..., M, K], and `b` how to read `right` as [..., K, N].
  Product(Lowering& lowering, const Place& left, const Geometry& a, const Place& right,
          const Geometry& b)
      : lowering_(lowering), dtype_(left.dtype()), builder_(dtype_), depth_(a.sizes.back()) {
    check_same_dtype(left, right);
    check<TypeError>(dtype_ != bool_, "does not take bool");
    check(*(b.sizes.end() - 2) == depth_, "cannot multiply the shapes {} and {}", a.sizes, b.sizes);
    const Dims batch =
        broadcast_sizes(IntList(a.sizes).drop_last(2), IntList(b.sizes).drop_last(2));
    sizes_ = join(batch, {*(a.sizes.end() - 2), b.sizes.back()});
    if (depth_ == 0) return;
    const auto pin = [&](const Place& place, const Geometry& g, IntList last_three) {
      const Dims leading = broadcast_strides(IntList(g.sizes).drop_last(2), g.strides, batch);
      builder_.pin_operand({KR_ROLE_INPUT, dtype_, join(leading, last_three), place.position});
    };
    pin(left, a, {*(a.strides.end() - 2), 0, a.strides.back()});
    pin(right, b, {0, b.strides.back(), *(b.strides.end() - 2)});
  }

  /// With a vector as the right factor, the result and the addend have no dimension for N.
  void drop_column() { dropped_ = 1; }

  IntList sizes() const { return IntList(sizes_).drop_last(dropped_); }

  Value total() {
    return depth_ > 0 ? builder_.accumulator(0, real_dtype(builder_.type()))
                      : builder_.constant(0, builder_.type());
  }

  Value load(const Place& addend) {
    check<TypeError>(addend.dtype() == dtype_, "the dtypes {} and {} differ", addend.dtype(),
                     dtype_);
    return builder_.load(addend, strides_of(addend));
  }

  Value coefficient(ScalarPlace scalar) {
    return builder_.scalar(lowering_, {scalar.position, builder_.type(), false});
  }

  /// A complex product is left to the decomposition.
  void store(const Value& value, IntList output_sizes) {
    const Place output = lowering_.add_output(output_sizes, dtype_);
    if (is_complex(dtype_) && depth_ > 0) return;
    builder_.store(output, strides_of(output), value);
    lowering_.primitive = depth_ > 0 ? builder_.finish(KR_MATMUL, join(sizes_, depth_))
                                     : builder_.finish(KR_MAP, sizes_);
  }

 private:
  Dims strides_of(const Place& place) const {
    Dims strides = broadcast_strides(place.sizes(), place.strides(), sizes());
    strides.resize(sizes_.size(), 0);
    if (depth_ > 0) strides.push_back(0);
    return strides;
  }

  Lowering& lowering_;
  DType dtype_;
  program::Builder builder_;
  int64_t depth_;
  Dims sizes_;
  std::size_t dropped_ = 0;
};

void check_ranks(const Place& left, const Place& right, std::optional<int64_t> rank) {
  const bool fits = rank ? left.dim() == rank && right.dim() == rank &&
                               left.sizes().drop_last(2) == right.sizes().drop_last(2)
                         : left.dim() >= 2 && right.dim() >= 2;
  check(fits, "takes two {}, not the shapes {} and {}",
        rank == 2 ? "matrices" : "matching batches of matrices", left.sizes(), right.sizes());
}

}  // namespace

void lower_product(Lowering& lowering, const Place& left, const Place& right,
                   std::optional<int64_t> rank) {
  check_ranks(left, right, rank);
  Product product(lowering, left, left.impl(), right, right.impl());
  product.store(product.total(), product.sizes());
}

void lower_added_product(Lowering& lowering, const Place& addend, const Place& left,
                         const Place& right, ScalarPlace beta, ScalarPlace alpha, int64_t rank) {
  check_ranks(left, right, rank);
  Product product(lowering, left, left.impl(), right, right.impl());
  const Value scaled = product.coefficient(alpha) * product.total();
  const Value weight = product.coefficient(beta);
  const Value old = product.load(addend);
  // A weight of 0 means "do not read", so NaNs there do not spread.
  product.store(weight.is(0) ? scaled : scaled + weight * old, product.sizes());
}

void lower_linear(Lowering& lowering, const Place& input, const Place& weight, const Place& bias) {
  check(input.dim() >= 1 && (weight.dim() == 1 || weight.dim() == 2) &&
            input.size(-1) == weight.size(-1),
        "an input of shape {} does not fit a weight of shape {}", input.sizes(), weight.sizes());
  Geometry rows = input.impl();
  if (input.dim() == 1) rows = {{1, input.size(0)}, {0, input.stride(0)}};
  const bool is_vector = weight.dim() == 1;
  Product product(lowering, input, rows, weight,
                  {{weight.size(-1), is_vector ? 1 : weight.size(0)},
                   {weight.stride(-1), is_vector ? 0 : weight.stride(0)}});
  if (is_vector) product.drop_column();
  product.store(bias.defined() ? product.total() + product.load(bias) : product.total(),
                product.sizes().last(input.dim() - (is_vector ? 1 : 0)));
}

Tensor compose_complex_linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  Tensor output = complex_product(input.dim() == 1 ? input.unsqueeze(0) : input,
                                  weight.dim() == 1 ? weight.unsqueeze(1) : weight.t());
  if (weight.dim() == 1) output = output.squeeze(-1);
  if (input.dim() == 1) output = output.squeeze(0);
  return bias.defined() ? output + bias : output;
}

Tensor as_column(const Tensor& vector, const Tensor& row) {
  check(vector.dim() == 1 && row.dim() == 1, "takes two vectors, not {} and {}", vector.sizes(),
        row.sizes());
  return vector.unsqueeze(1);
}

Tensor weighted_sum(const Tensor& addend, Scalar beta, const Tensor& term, Scalar alpha) {
  return _weighted_sum(addend.expand(term.sizes()), term, beta, alpha);
}

Tensor compose_cross(const Tensor& self, const Tensor& other, int64_t dim) {
  check_same_dtype(self, other);
  check(self.dim() == other.dim() && self.size(dim) == 3 && other.size(dim) == 3,
        "the shapes {} and {} must have one rank, and the size 3 in dimension {}", self.sizes(),
        other.sizes(), dim);
  Tensor result = empty(broadcast_sizes(self.sizes(), other.sizes()), self.dtype(), self.device());
  const Tensors a = self.unbind(dim);
  const Tensors b = other.unbind(dim);
  for (int i = 0; i < 3; ++i) {
    const int next = (i + 1) % 3;
    const int last = (i + 2) % 3;
    _difference_of_products_out(result.select(dim, i), a[next], b[last], a[last], b[next]);
  }
  return result;
}

Tensor compose_matmul(const Tensor& self, const Tensor& other) {
  if (self.dim() == 2 && other.dim() == 2) return mm(self, other);
  check(self.dim() > 0 && other.dim() > 0 && self.size(-1) == other.size(other.dim() > 1 ? -2 : 0),
        "cannot multiply the shapes {} and {}", self.sizes(), other.sizes());
  if (other.dim() == 1) return linear(self, other);
  if (other.dim() == 2) return linear(self, other.t());  // its gradient needs no sum over a batch
  if (self.dim() == 1) return _broadcast_matmul(self.unsqueeze(0), other).squeeze(-2);
  return _broadcast_matmul(self, other);
}

}  // namespace keyrail
