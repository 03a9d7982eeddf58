#include <keyrail/ops/ops.hpp>

namespace keyrail {

bool equal(const Tensor& a, const Tensor& b) {
  return a.sizes() == b.sizes() && eq(a, b).all().item<bool>();
}

bool allclose(const Tensor& a, const Tensor& b, double rtol, double atol, bool equal_nan) {
  return isclose(a, b, rtol, atol, equal_nan).all().item<bool>();
}

}  // namespace keyrail
