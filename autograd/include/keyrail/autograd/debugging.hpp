// Finding out what is wrong with a gradient.
#pragma once

#include <functional>
#include <keyrail/ops/tensor.hpp>
#include <string>

namespace keyrail::autograd {

/// For a scope on one thread, a backward pass throws at the first NaN that a node gives. The error
/// names the operator and, if that was called in this mode too, where.
class [[nodiscard]] AnomalyMode {
 public:
  /// `call_site` says where the program is. Without it the C++ stack tells, as a source line if the
  /// program has debug information.
  explicit AnomalyMode(std::function<std::string()> call_site = {});
  AnomalyMode(const AnomalyMode&) = delete;
  AnomalyMode& operator=(const AnomalyMode&) = delete;
  ~AnomalyMode();

  const std::function<std::string()>& call_site() const { return call_site_; }

 private:
  std::function<std::string()> call_site_;
  const AnomalyMode* outer_;
};

bool is_anomaly_mode();

/// The backward graph behind some tensors.
std::string to_graphviz(TensorList tensors);

struct GradcheckOptions {
  double eps = 1e-6;
  double atol = 1e-5;
  double rtol = 1e-3;
  bool check_forward = true;  ///< forward mode too
};

/// Holds the Jacobian by each input that requires grad against central differences, and throws at
/// the first element that differs. Those inputs must be float64 or complex128, and are not changed.
void gradcheck(const std::function<Tensors(TensorList)>& function, TensorList inputs,
               const GradcheckOptions& options = {});

/// The same for the function's gradient.
void gradgradcheck(const std::function<Tensors(TensorList)>& function, TensorList inputs,
                   const GradcheckOptions& options = {});

}  // namespace keyrail::autograd
