#include <keyrail/core/check.hpp>
#include <keyrail/nn/stateless.hpp>

namespace keyrail::nn {

Tensor ReLU::forward(const Tensor& x) const { return relu(x); }
Tensor Sigmoid::forward(const Tensor& x) const { return sigmoid(x); }
Tensor Tanh::forward(const Tensor& x) const { return tanh(x); }
Tensor SiLU::forward(const Tensor& x) const { return silu(x); }
Tensor GELU::forward(const Tensor& x) const { return gelu(x, approximate); }
Tensor LeakyReLU::forward(const Tensor& x) const { return leaky_relu(x, negative_slope); }
Tensor Softmax::forward(const Tensor& x) const { return softmax(x, dim); }
Tensor LogSoftmax::forward(const Tensor& x) const { return log_softmax(x, dim); }
Tensor Flatten::forward(const Tensor& x) const { return flatten(x, start_dim, end_dim); }

Dropout::Dropout(double p) : p(p) {
  check(p >= 0 && p <= 1, "Dropout: the probability {} is not between 0 and 1", p);
}

Tensor Dropout::forward(const Tensor& x) const { return dropout(x, p, is_training()); }

Tensor MaxPool2d::forward(const Tensor& x) const {
  return max_pool2d(x, kernel, options.stride.value_or(kernel), options.padding, options.dilation,
                    options.ceil_mode);
}

Tensor AvgPool2d::forward(const Tensor& x) const {
  return avg_pool2d(x, kernel, options.stride.value_or(kernel), options.padding, options.ceil_mode,
                    options.count_include_pad);
}

Tensor AdaptiveAvgPool2d::forward(const Tensor& x) const {
  return adaptive_avg_pool2d(x, output_size);
}

}  // namespace keyrail::nn
