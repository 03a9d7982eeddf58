#pragma once

#include <keyrail/keyrail.hpp>
#include <random>

namespace keyrail::test {

/// Statements drawn from a seed: views, writes, aliases, products, reductions, random numbers,
/// reads and backward passes, on tensors that last from call to call. Only its scalars, a window's
/// offset and one branch differ between calls.
class RandomProgram {
 public:
  RandomProgram(unsigned seed, Device device);

  /// Some of the tensors that it made.
  std::vector<Tensor> operator()(int call);

  /// The tensors that last, and their gradients.
  std::vector<Tensor> state() const;

  std::vector<double> values_read;
  std::vector<std::string> refusals;

 private:
  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }
  double scalar();
  Dims shape();
  Tensor any();
  Tensor like(const Tensor& model);
  Tensor target();
  Tensor view(const Tensor& x);
  Tensor elementwise(const Tensor& x);
  Tensor combination(const Tensor& x);
  Tensor structural(const Tensor& x);
  void write();
  void differentiate();
  void statement();

  unsigned seed_;
  Device device_;
  std::mt19937 random_;
  Dims sizes_;  ///< few, so that shapes often agree
  DType dtype_;
  Generator generator_;
  std::vector<Tensor> lasting_;
  std::vector<Tensor> live_;
  int call_ = 0;
};

}  // namespace keyrail::test
