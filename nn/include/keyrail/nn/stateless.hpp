// Layers without parameters: an operator with its options bound, for use in a Sequential.
#pragma once

#include <keyrail/nn/module.hpp>
#include <keyrail/nn/size2d.hpp>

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

struct MaxPool2dOptions {
  std::optional<Size2d> stride{};  ///< the kernel's size unless given
  Size2d padding = 0;
  Size2d dilation = 1;
  bool ceil_mode = false;
};

struct MaxPool2d : Layer {
  explicit MaxPool2d(Size2d kernel, MaxPool2dOptions options = {})
      : kernel(kernel), options(options) {}
  Tensor forward(const Tensor& x) const override;

  Size2d kernel;
  MaxPool2dOptions options;
};

struct AvgPool2dOptions {
  std::optional<Size2d> stride{};  ///< the kernel's size unless given
  Size2d padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
};

struct AvgPool2d : Layer {
  explicit AvgPool2d(Size2d kernel, AvgPool2dOptions options = {})
      : kernel(kernel), options(options) {}
  Tensor forward(const Tensor& x) const override;

  Size2d kernel;
  AvgPool2dOptions options;
};

struct AdaptiveAvgPool2d : Layer {
  explicit AdaptiveAvgPool2d(Size2d output_size) : output_size(output_size) {}
  Tensor forward(const Tensor& x) const override;

  Size2d output_size;
};

}  // namespace keyrail::nn
