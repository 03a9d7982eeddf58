// Function transforms. They nest in any order, and take trees of tensors wherever they take one.
// `kArgument` is the position of the argument by which one differentiates.
#pragma once

#include <keyrail/func/flat.hpp>
#include <keyrail/func/tree.hpp>

namespace keyrail::func {

/// Shows a function of trees as one of lists, and remembers the form of its result.
template <class Function, class Input>
class Flattened {
 public:
  using Output = std::remove_cvref_t<std::invoke_result_t<Function&, Input>>;

  Flattened(Function function, const Input& input)
      : function_(std::move(function)), input_(input) {}

  Tensors operator()(TensorList tensors) {
    const Output output = function_(with_tensors(input_, tensors.data()));
    form_.emplace(map_tensors([](const Tensor& /*tensor*/) { return Tensor(); }, output));
    return tensors_in(output);
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  const Output& form() const { return form_.value(); }
  Output output(TensorList tensors) const { return with_tensors(form(), tensors.data()); }

 private:
  Function function_;
  const Input& input_;
  std::optional<Output> form_;
};

/// Makes a transform: `apply(flattened, primal)` gets the function of one argument alone.
template <std::size_t kArgument, class Function, class Apply>
auto transform(Function function, Apply apply) {
  return [function = std::move(function), apply](const auto&... arguments) {
    const std::tuple<const decltype(arguments)&...> all(arguments...);
    const auto& primal = std::get<kArgument>(all);
    const auto of_one = [&](const auto& varied) {
      return [&]<std::size_t... kI>(std::index_sequence<kI...>) {
        return function(std::get<kI == kArgument ? 0 : kI + 1>(std::tie(varied, arguments...))...);
      }(std::index_sequence_for<decltype(arguments)...>());
    };
    Flattened flattened(of_one, primal);
    return apply(flattened, primal);
  };
}

/// `function` returns one element, or a tree whose first tensor is that and whose others are
/// auxiliary. The result is a pair of what it returns and the gradient.
template <std::size_t kArgument = 0, class Function>
auto value_and_grad(Function function) {
  return transform<kArgument>(std::move(function), [](auto& flattened, const auto& primal) {
    const auto [values, grads] = flat::value_and_grad(std::ref(flattened), tensors_in(primal));
    return std::pair(flattened.output(values), with_tensors(primal, grads.data()));
  });
}

template <std::size_t kArgument = 0, class Function>
auto grad(Function function) {
  return [both = value_and_grad<kArgument>(std::move(function))](const auto&... arguments) {
    return both(arguments...).second;
  };
}

/// The value, and the function from its cotangent to the primal's.
template <class Function, class Input>
auto vjp(Function function, const Input& primal) {
  Flattened flattened(std::move(function), primal);
  auto [values, pull_back] = flat::vjp(std::ref(flattened), tensors_in(primal));
  using Output = typename decltype(flattened)::Output;
  return std::pair(flattened.output(values),
                   [pull_back = std::move(pull_back), primal](const Output& cotangent) {
                     return with_tensors(primal, pull_back(tensors_in(cotangent)).data());
                   });
}

/// The value and its tangent.
template <class Function, class Input>
auto jvp(Function function, const Input& primal, const Input& tangent) {
  Flattened flattened(std::move(function), primal);
  const auto [values, tangents] =
      flat::jvp(std::ref(flattened), tensors_in(primal), tensors_in(tangent));
  return std::pair(flattened.output(values), flattened.output(tangents));
}

template <std::size_t kArgument, class Function>
auto jacobian(Function function, Tensors (*blocks_of)(const flat::Function&, TensorList)) {
  return transform<kArgument>(
      std::move(function), [blocks_of](auto& flattened, const auto& primal) {
        const Tensors blocks = blocks_of(std::ref(flattened), tensors_in(primal));
        const Tensor* next = blocks.data();
        const auto row = [&](const Tensor& /*value*/) {
          return map_tensors([&](const Tensor& /*primal*/) { return *next++; }, primal);
        };
        return map_tensors(row, flattened.form());
      });
}

// A Jacobian is a tree like the value, of trees like the primal.

/// Costs a backward pass for all of the value's elements at once.
template <std::size_t kArgument = 0, class Function>
auto jacrev(Function function) {
  return jacobian<kArgument>(std::move(function), flat::jacrev);
}

/// Costs a forward pass for all of the primal's elements at once.
template <std::size_t kArgument = 0, class Function>
auto jacfwd(Function function) {
  return jacobian<kArgument>(std::move(function), flat::jacfwd);
}

template <std::size_t kArgument = 0, class Function>
auto hessian(Function function) {
  return jacfwd<kArgument>(jacrev<kArgument>(std::move(function)));
}

/// Calls `function` once for all examples. `in_dims` has one entry per argument, for all its
/// tensors, or one for all arguments.
template <class Function>
auto vmap(Function function, std::vector<BatchDim> in_dims = {0}, int64_t out_dim = 0) {
  return [function = std::move(function), in_dims = std::move(in_dims),
          out_dim](const auto&... arguments) {
    const std::tuple<std::decay_t<decltype(arguments)>...> input(arguments...);
    const std::vector<BatchDim> dims =
        flat::spread_dims(in_dims, {tensors_in(arguments).size()...});
    Flattened flattened([&](const auto& example) { return std::apply(function, example); }, input);
    return flattened.output(flat::vmap(std::ref(flattened), tensors_in(input), dims, out_dim));
  };
}

}  // namespace keyrail::func
