// The update rules. Their options and defaults are PyTorch's.
#pragma once

#include <keyrail/optim/optimizer.hpp>

namespace keyrail::optim {

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

class SGD : public Optimizer {
 public:
  explicit SGD(const std::vector<Tensor>& parameters, SGDOptions options = {});
  void set_momentum(double momentum) override;

 private:
  void update(const Slot& slot, const Tensor& grad) const override;

  SGDOptions options_;
  bool has_momentum_ = options_.momentum != 0;
};

struct AdamOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  std::optional<double> weight_decay{};  ///< unless given, 0 for Adam and 0.01 for AdamW
};

/// Weight decay is added to the gradient.
class Adam : public Optimizer {
 public:
  explicit Adam(const std::vector<Tensor>& parameters, AdamOptions options = {})
      : Adam("Adam", parameters, options, options.weight_decay.value_or(0), 0) {}
  void set_momentum(double momentum) override;

 protected:
  Adam(std::string_view name, const std::vector<Tensor>& parameters, AdamOptions options, double l2,
       double decoupled_decay);

 private:
  void update(const Slot& slot, const Tensor& grad) const override;

  AdamOptions options_;
  double l2_;
  double decoupled_decay_;
};

/// Weight decay shrinks the parameter directly.
class AdamW : public Adam {
 public:
  explicit AdamW(const std::vector<Tensor>& parameters, AdamOptions options = {})
      : Adam("AdamW", parameters, options, 0, options.weight_decay.value_or(0.01)) {}
};

}  // namespace keyrail::optim
