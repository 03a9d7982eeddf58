#include <keyrail/core/check.hpp>
#include <keyrail/nn/stateless.hpp>

namespace keyrail::nn {

Tensor ReLU::forward(const Tensor& x) const { return relu(x); }
Tensor Sigmoid::forward(const Tensor& x) const { return sigmoid(x); }
Tensor Tanh::forward(const Tensor& x) const { return tanh(x); }
Tensor SiLU::forward(const Tensor& x) const { return silu(x); }
Tensor GELU::forward(const Tensor& x) const { return gelu(x, approximate); }
Tensor LeakyReLU::forward(const Tensor& x) const { return leaky_relu(x, negative_slope); }
Tensor ELU::forward(const Tensor& x) const { return elu(x, alpha); }
Tensor CELU::forward(const Tensor& x) const { return celu(x, alpha); }
Tensor Hardshrink::forward(const Tensor& x) const { return hardshrink(x, lambd); }
Tensor Softshrink::forward(const Tensor& x) const { return softshrink(x, lambd); }
Tensor Threshold::forward(const Tensor& x) const { return x.threshold(threshold, value); }
Tensor RReLU::forward(const Tensor& x) const { return rrelu(x, lower, upper, is_training()); }
Tensor Softmax::forward(const Tensor& x) const { return softmax(x, dim); }
Tensor LogSoftmax::forward(const Tensor& x) const { return log_softmax(x, dim); }
Tensor Flatten::forward(const Tensor& x) const { return flatten(x, start_dim, end_dim); }

Dropout::Dropout(double p) : p(p) {
  check(p >= 0 && p <= 1, "Dropout: the probability {} is not between 0 and 1", p);
}

Tensor Dropout::forward(const Tensor& x) const { return dropout(x, p, is_training()); }

}  // namespace keyrail::nn
