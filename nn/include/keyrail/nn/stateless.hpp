// Layers without parameters: an operator with its options bound, for use in a Sequential.
#pragma once

#include <keyrail/nn/module.hpp>

namespace keyrail::nn {

/// Any function of a tensor: `Lambda([](const Tensor& x) { return x.mean(1); })`.
template <class Function>
class Lambda : public Layer {
 public:
  explicit Lambda(Function function) : function_(std::move(function)) {}
  Tensor forward(const Tensor& x) const override { return function_(x); }

 private:
  Function function_;
};

struct ReLU : Layer {
  Tensor forward(const Tensor& x) const override;
};

struct Sigmoid : Layer {
  Tensor forward(const Tensor& x) const override;
};

struct Tanh : Layer {
  Tensor forward(const Tensor& x) const override;
};

struct SiLU : Layer {
  Tensor forward(const Tensor& x) const override;
};

struct GELU : Layer {
  /// "none" or "tanh".
  explicit GELU(std::string_view approximate = "none") : approximate(approximate) {}
  Tensor forward(const Tensor& x) const override;

  std::string approximate;
};

struct LeakyReLU : Layer {
  explicit LeakyReLU(double negative_slope = 0.01) : negative_slope(negative_slope) {}
  Tensor forward(const Tensor& x) const override;

  double negative_slope;
};

struct ELU : Layer {
  explicit ELU(double alpha = 1) : alpha(alpha) {}
  Tensor forward(const Tensor& x) const override;

  double alpha;
};

struct CELU : Layer {
  explicit CELU(double alpha = 1) : alpha(alpha) {}
  Tensor forward(const Tensor& x) const override;

  double alpha;
};

struct Hardshrink : Layer {
  explicit Hardshrink(double lambd = 0.5) : lambd(lambd) {}
  Tensor forward(const Tensor& x) const override;

  double lambd;
};

struct Softshrink : Layer {
  explicit Softshrink(double lambd = 0.5) : lambd(lambd) {}
  Tensor forward(const Tensor& x) const override;

  double lambd;
};

struct Threshold : Layer {
  Threshold(double threshold, double value) : threshold(threshold), value(value) {}
  Tensor forward(const Tensor& x) const override;

  double threshold;
  double value;
};

/// A leaky ReLU whose slopes are random while training, and their mean otherwise.
struct RReLU : Layer {
  explicit RReLU(double lower = 1.0 / 8, double upper = 1.0 / 3) : lower(lower), upper(upper) {}
  Tensor forward(const Tensor& x) const override;

  double lower;
  double upper;
};

struct Softmax : Layer {
  explicit Softmax(int64_t dim) : dim(dim) {}
  Tensor forward(const Tensor& x) const override;

  int64_t dim;
};

struct LogSoftmax : Layer {
  explicit LogSoftmax(int64_t dim) : dim(dim) {}
  Tensor forward(const Tensor& x) const override;

  int64_t dim;
};

/// Zeroes each element with probability `p` while training.
struct Dropout : Layer {
  explicit Dropout(double p = 0.5);
  Tensor forward(const Tensor& x) const override;

  double p;
};

struct Flatten : Layer {
  explicit Flatten(int64_t start_dim = 1, int64_t end_dim = -1)
      : start_dim(start_dim), end_dim(end_dim) {}
  Tensor forward(const Tensor& x) const override;

  int64_t start_dim;
  int64_t end_dim;
};

}  // namespace keyrail::nn
