#include <keyrail/keyrail.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail::autograd {
namespace {

using testing::HasSubstr;

TEST(AnomalyMode, NamesTheOperatorAndTheLineBehindANaN) {
  const Tensor x = zeros({}).requires_grad_();
  const AnomalyMode mode;
  const int line = __LINE__ + 1;
  const Tensor root = x.sqrt();
  const std::string message = test::error_message([&] { (root * 0).backward(); });
  EXPECT_THAT(message, HasSubstr("backward of sqrt"));
  EXPECT_THAT(message, testing::EndsWith("debugging_test.cpp:" + std::to_string(line)));
}

TEST(Graphviz, ShowsEachNodeAndKeepsNamesAsText) {
  const auto same = [](const Context& /*context*/, TensorList in) -> Tensors { return in; };
  const Tensor x = ones({2}).requires_grad_();
  const std::string text = to_graphviz(Function({"say \"hi\"", same, same})({x.exp()}));
  EXPECT_THAT(text, HasSubstr(R"(n0 [shape=box, label="say \"hi\"\nfloat32[2]"];)"));
  EXPECT_THAT(text, HasSubstr(R"(n1 [shape=box, label="exp\nfloat32[2]"];)"));
  EXPECT_THAT(text, HasSubstr("n2 -> n1;"));
}

TEST(Gradcheck, FindsAWrongDerivativeOfEitherOrderOrMode) {
  const Tensor x = tensor({0.5, 2.0}, float64).requires_grad_();
  const auto square = [](Function::Linear backward, Function::Linear tangent = {}) {
    const auto forward = [](Context& context, TensorList in) -> Tensors {
      context.saved = in;
      return {in[0] * in[0]};
    };
    return [f = Function({"square", forward, std::move(backward), std::move(tangent)})](
               TensorList in) { return f(in); };
  };
  const auto right = [](const Context& c, TensorList v) -> Tensors {
    return {v[0] * c.saved[0] * 2};
  };
  const auto wrong = [](const Context& c, TensorList v) -> Tensors { return {v[0] * c.saved[0]}; };
  const auto once = [](const Context& c, TensorList v) -> Tensors {
    return {v[0] * c.saved[0].detach() * 2};
  };
  gradcheck(square(right), {x});
  gradgradcheck(square(right), {x});
  gradcheck(square(once), {x});
  EXPECT_REFUSED(gradcheck(square(wrong), {x}), "gradcheck: ");
  EXPECT_REFUSED(gradcheck(square(right, wrong), {x}), "forward mode");
  EXPECT_REFUSED(gradgradcheck(square(once), {x}), "gradgradcheck: ");
  EXPECT_REFUSED(gradcheck(square(right), {ones({1}).requires_grad_()}), "float64");
  EXPECT_TENSOR(x, {0.5, 2.0});
  EXPECT_FALSE(x.grad().defined());
}

}  // namespace
}  // namespace keyrail::autograd
