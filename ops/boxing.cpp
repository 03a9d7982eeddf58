#include <keyrail/core/check.hpp>
#include <keyrail/ops/boxing.hpp>

namespace keyrail {

void check_arity(const Call& call, std::size_t count) {
  check<TypeError>(call.args.size() == count, "its handler takes {} arguments, but it has {}",
                   count, call.args.size());
}

template <class Return>
Return call_typed(const Operator& op, Span<Arg> args) {
  Results results;
  op.call(args, results);
  const auto take = [&](std::size_t i) {
    check<Error>(i < results.size(), "{}: a handler returned too few results", op.name());
    return Tensor(std::move(results[i]));
  };
  if constexpr (std::same_as<Return, Tensor>) {
    return take(0);
  } else if constexpr (std::same_as<Return, Tensors>) {
    Tensors tensors;
    for (std::size_t i = 0; i < results.size(); ++i) tensors.push_back(take(i));
    return tensors;
  } else if constexpr (!std::is_void_v<Return>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Return(take(I)...);
    }(std::make_index_sequence<std::tuple_size_v<Return>>());
  }
}

template void call_typed(const Operator&, Span<Arg>);
template Tensor call_typed(const Operator&, Span<Arg>);
template Tensors call_typed(const Operator&, Span<Arg>);
template std::tuple<Tensor, Tensor> call_typed(const Operator&, Span<Arg>);
template std::tuple<Tensor, Tensor, Tensor> call_typed(const Operator&, Span<Arg>);
template std::tuple<Tensor, Tensor, Tensor, Tensor> call_typed(const Operator&, Span<Arg>);
template std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> call_typed(const Operator&, Span<Arg>);

}  // namespace keyrail
