// The ways to run a call on all examples. Each returns false, with nothing done, if it cannot.
#pragma once

#include <keyrail/dispatcher/operator.hpp>

#include "batching/axes.hpp"

namespace keyrail::autograd {

/// For an operator that is one primitive: the axes become further dimensions of its space.
bool try_wider_primitive(const Call& call, Span<Axis> axes);

/// For one that has a batch of its own: the axes join that.
bool try_larger_batch(const Call& call, Span<Axis> axes);

/// For a library operator, all of whose tensors take any leading dimensions alike.
void run_library_on_batch(const Call& call, Span<Axis> axes);

/// One example after another.
void loop_over(const Call& call, Span<Axis> axes);

/// The argument that seeds an operator's random numbers, or -1.
int seed_position(const Operator& op);

/// Added to the seed once per example.
inline constexpr std::uint64_t kSeedStep = 0x9e3779b97f4a7c15ULL;

/// A call's arguments, with `convert(tensor, position)` in place of each tensor.
class ConvertedArgs {
 public:
  ConvertedArgs(Span<Arg> original, auto convert) : args(original) {
    std::size_t count = 0;
    for (const Arg& arg : original) count += arg.tensors().size();
    tensors_.reserve(count);
    for (std::size_t i = 0; i < original.size(); ++i) {
      const Span<TensorHandle> given = original[i].tensors();
      if (given.empty()) continue;
      const Tensor* first = tensors_.end();
      for (const TensorHandle& tensor : given)
        tensors_.push_back(tensor.defined() ? convert(tensor.impl(), i) : Tensor());
      args[i] = original[i].is_tensor() ? Arg(*first) : Arg(TensorList(first, given.size()));
    }
  }

  ConvertedArgs(const ConvertedArgs&) = delete;
  ConvertedArgs& operator=(const ConvertedArgs&) = delete;

  SmallVector<Arg, 8> args;

 private:
  SmallVector<Tensor, 8> tensors_;
};

}  // namespace keyrail::autograd
