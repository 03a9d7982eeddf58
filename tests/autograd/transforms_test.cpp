#include <keyrail/keyrail.hpp>
#include <random>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"
#include "support/opaque_device.hpp"

namespace keyrail {
namespace {

using namespace func;

testing::AssertionResult agree(const Tensor& actual, const Tensor& expected) {
  if (actual.sizes() == expected.sizes() && allclose(actual, expected, 1e-4, 1e-5))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << "\nis not\n" << expected;
}

Tensor cubes(const Tensor& x) { return x.pow(3).sum(); }

TEST(Grad, NestsAndLeavesItsArgumentAlone) {
  const Tensor x = tensor(2.0);
  EXPECT_TENSOR(grad(cubes)(x), 12);
  EXPECT_TENSOR(grad(grad(cubes))(x), 12);
  EXPECT_TENSOR(grad(grad(grad(cubes)))(x), 6);
  EXPECT_FALSE(x.requires_grad());
  EXPECT_FALSE(grad(cubes)(x).requires_grad());
}

TEST(Grad, TellsItsArgumentFromOtherUsesOfTheSameTensor) {
  const auto outer = [](const Tensor& x) {
    return x * grad([&](const Tensor& y) { return x * y; })(x);
  };
  EXPECT_TENSOR(grad(outer)(tensor(3.0)), 6);
}

TEST(Grad, TakesTreesAndAuxiliaryValues) {
  using Weights = std::map<std::string, Tensor>;
  const auto loss = [](double scale, const Weights& w) {
    return std::pair((w.at("a") * w.at("b")).sum() * scale, w.at("a") + 1);
  };
  const Weights weights = {{"a", tensor({1.0, 2.0})}, {"b", tensor(3.0)}, {"unused", ones({1})}};
  const auto [values, grads] = value_and_grad<1>(loss)(2.0, weights);
  EXPECT_TENSOR(values.first, 18);
  EXPECT_TENSOR(values.second, {2, 3});
  EXPECT_TENSOR(grads.at("a"), {6, 6});
  EXPECT_TENSOR(grads.at("b"), 6);
  EXPECT_TENSOR(grads.at("unused"), {0});
}

TEST(Grad, CanBeDifferentiatedByWhatItsFunctionRefersTo) {
  const Tensor w = tensor(3.0).requires_grad_();
  grad([&](const Tensor& x) { return w * w * x; })(tensor(1.0)).backward();
  EXPECT_TENSOR(w.grad(), 6);
  const NoGradGuard no_grad;
  EXPECT_TENSOR(grad(cubes)(w), 27);
}

TEST(Vjp, PullsBackMoreThanOnce) {
  const auto [value, pull_back] = vjp([](const Tensor& x) { return x * x; }, tensor({1.0, 2.0}));
  EXPECT_TENSOR(value, {1, 4});
  EXPECT_TENSOR(pull_back(tensor({1.0, 0.0})), {2, 0});
  EXPECT_TENSOR(pull_back(tensor({0.0, 1.0})), {0, 4});
}

TEST(Jacobians, AgreeInEveryOrderOfModes) {
  const Tensor w = randn({4, 3});
  const auto f = [&](const Tensor& x) {
    const Tensor h = w.matmul(x).tanh().clone();
    h.slice(0, 0, 2).mul_(x[0]);
    return h.log_softmax(0).reshape({2, 2});
  };
  const Tensor x = randn({3});
  const Tensor first = jacrev(f)(x);
  EXPECT_EQ(first.sizes(), IntList({2, 2, 3}));
  EXPECT_TRUE(agree(first[1][0], grad([&](const Tensor& a) { return f(a)[1][0]; })(x)));
  EXPECT_TRUE(agree(jacfwd(f)(x), first));
  const Tensor second = hessian(f)(x);
  EXPECT_EQ(second.sizes(), IntList({2, 2, 3, 3}));
  EXPECT_TRUE(agree(jacrev(jacrev(f))(x), second));
  EXPECT_TRUE(agree(jacrev(jacfwd(f))(x), second));
  EXPECT_TRUE(agree(jacfwd(jacfwd(f))(x), second));
  EXPECT_TRUE(agree(vmap(hessian(f))(stack({x * 2, x}))[1], second));
}

TEST(Jacobians, AreTreesOfTrees) {
  const auto f = [](const Tensors& x) { return std::pair(x[0] * x[1], x[1].sum()); };
  const Tensors x = {tensor({1.0, 2.0}), tensor(3.0)};
  for (const auto& [product, sum] : {jacrev(f)(x), jacfwd(f)(x)}) {
    EXPECT_TENSOR(product[0], {{3, 0}, {0, 3}});
    EXPECT_TENSOR(product[1], {1, 2});
    EXPECT_TENSOR(sum[0], {0, 0});
    EXPECT_TENSOR(sum[1], 1);
  }
}

TEST(Vmap, MapsAlongAnyDimensionAndNests) {
  const Tensor a = randn({3, 4});
  const Tensor b = randn({4, 5});
  const auto dot = [](const Tensor& x, const Tensor& y) { return x.dot(y); };
  EXPECT_TRUE(agree(vmap(vmap(dot, {{}, 1}), {0, {}})(a, b), a.mm(b)));
  EXPECT_TRUE(agree(vmap(vmap(dot, {0, {}}), {{}, 1}, 1)(a, b), a.mm(b)));
  EXPECT_TRUE(agree(vmap([&](const Tensor& /*x*/) { return b.alias(); })(a), b.expand({3, 4, 5})));
  EXPECT_EQ(vmap(cubes)(zeros({0, 2})).sizes(), IntList({0}));
}

TEST(Vmap, WritesToItsArgumentsAndToNewTensorsOnly) {
  const Tensor x = tensor({1.0, 2.0});
  const auto pad = [](const Tensor& one) {
    const Tensor out = zeros({2});
    const Tensor view = out[1];
    view.add_(one.mul_(2));
    return out;
  };
  EXPECT_TENSOR(vmap(pad)(x), {{0, 2}, {0, 4}});
  EXPECT_TENSOR(x, {2, 4});
  const Tensor outside = zeros({});
  EXPECT_REFUSED(vmap([&](const Tensor& one) { return outside.add_(one); })(x), "from outside");
}

TEST(Vmap, GivesEachExampleItsOwnRandomNumbers) {
  const Tensor masks = vmap([](const Tensor& x) { return dropout(x, 0.5, true); })(ones({2, 256}));
  EXPECT_FALSE(equal(masks[0], masks[1]));
  const Tensor noise = vmap([](const Tensor& /*x*/) { return randn({}); })(ones({4096}));
  EXPECT_NEAR(noise.std().item<double>(), 1, 0.1);
}

TEST(Vmap, IsDifferentiableFromOutside) {
  const Tensor w = tensor({1.0, 2.0}).requires_grad_();
  const Tensor x = tensor({{1.0, 1.0}, {2.0, 3.0}}).requires_grad_();
  vmap([&](const Tensor& row) { return (row * w).pow(2).sum(); })(x).sum().backward();
  EXPECT_TENSOR(w.grad(), {10, 40});
  EXPECT_TENSOR(x.grad(), {{2, 8}, {4, 24}});
}

TEST(Vmap, NamesWhatIsWrong) {
  const auto add = [](const Tensor& a, const Tensor& b) { return a + b; };
  EXPECT_REFUSED(vmap(add)(ones({2}), ones({3})), "vmap: the inputs have 2 and 3 examples");
  EXPECT_REFUSED(vmap(add, {0, 0, 0})(ones({2}), ones({2})), "2 arguments, but 3 in_dims");
  EXPECT_REFUSED(vmap(add, {1})(ones({2}), ones({2})), "vmap: ");
  EXPECT_REFUSED(vmap([](const Tensor& x) { return x * x.item<double>(); })(ones({2})),
                 "a value per example");
  Tensor escaped;
  vmap([&](const Tensor& x) { return escaped = x * 2; })(ones({2}));
  EXPECT_REFUSED(escaped + 1, "vmap");
}

struct Network : nn::Layer {
  Tensor forward(const Tensor& image) const override {
    return head(max_pool2d(conv(image).relu(), {2, 2}).flatten(1));
  }
  nn::Conv2d& conv = add("conv", nn::Conv2d(2, 3, 3));
  nn::Linear& head = add("head", nn::Linear(12, 4));
};

void expect_gradients_per_example(Device device) {
  Network network;
  network.to(device);
  const Tensor images = randn({5, 2, 6, 6}).to(device);
  const Tensor labels = randint(4, {5}).to(device);
  const auto loss = [&](const StateDict& weights, const Tensor& x, const Tensor& y) {
    return cross_entropy_loss(functional_call(network, weights, x.unsqueeze(0)), y.view({1}));
  };
  const auto per_example = vmap(grad(loss), {{}, 0, 0});
  const auto captured = capture(per_example);
  const StateDict weights = parameters_of(network);
  captured(weights, images * 2, labels);
  for (const StateDict& grads :
       {per_example(weights, images, labels), captured(weights, images, labels)}) {
    for (int i = 0; i < 5; ++i) {
      for (const auto& [name, expected] : grad(loss)(weights, images[i], labels[i]))
        EXPECT_TRUE(agree(grads.at(name)[i].to("cpu"), expected.to("cpu"))) << name;
    }
  }
}

TEST(Vmap, GivesGradientsPerExampleWithoutALoop) {
  const auto before = looped_counts();
  expect_gradients_per_example("cpu");
  EXPECT_EQ(looped_counts(), before);
}

TEST(Vmap, GivesGradientsPerExampleOnABackendWithoutKernels) {
  expect_gradients_per_example(test::opaque_device());
}

/// Random stacks of transforms on one smooth function of a number, against its known derivatives.
TEST(Transforms, NestInAnyOrder) {
  using Curve = std::function<Tensor(const Tensor&)>;
  std::mt19937 random(7);
  for (int round = 0; round < 200; ++round) {
    Curve f = [](const Tensor& x) { return (x * 2).exp_().view({1}).mul(x)[0]; };
    int order = 0;
    std::string path;
    for (int depth = 0; depth < 4; ++depth) {
      const auto twice = [](const Tensor& x) { return stack({x * 0, x}); };
      const Curve choices[] = {
          grad(f),
          [f](const Tensor& x) { return jvp(f, x, ones({}, float64)).second; },
          jacfwd(f),
          [f](const Tensor& x) {
            return jacrev([&](const Tensor& y) { return f(y).expand({2}); })(x)[1];
          },
          [f, twice](const Tensor& x) { return vmap(f)(twice(x))[1]; },
          [f](const Tensor& x) { return autograd::checkpoint(f, x); },
          [f](const Tensor& x) { return capture(f)(x); }};
      const std::size_t choice = random() % std::size(choices);
      f = choices[choice];
      order += choice < 4 ? 1 : 0;
      path += std::to_string(choice);
    }
    const double expected = std::pow(2, order) * std::exp(0.6) * (0.3 + order / 2.0);
    EXPECT_NEAR(f(tensor(0.3, float64)).item<double>(), expected, 1e-9) << path;
  }
}

TEST(Grad, KeepsItsArgumentApartFromWritesToTheSameStorage) {
  const Tensor buffer = tensor({1.0, 2.0}).requires_grad_() * 1;
  const auto writes_beside = [&](const Tensor& x) {
    const Tensor tripled = x * 3;
    buffer[1].zero_();
    return tripled;
  };
  EXPECT_TENSOR(grad(writes_beside)(buffer[0]), 3);
  EXPECT_REFUSED(grad([](const Tensor& x) { return x.mul_(2).sum(); })(buffer), "argument of grad");
}

TEST(Grad, KeepsTheHistoryOfATangentWhosePrimalHasNone) {
  const Tensor x = tensor(2.0);
  const auto of_argument = [&](const Tensor& t) { return jvp(grad(cubes), x, t).second; };
  EXPECT_TENSOR(grad(of_argument)(ones({})), 12);
  const auto pull_back = vjp(cubes, x).second;
  const auto of_cotangent = [&](const Tensor& t) { return jvp(pull_back, x, t).second; };
  EXPECT_TENSOR(grad(of_cotangent)(ones({})), 12);
}

TEST(FunctionalCall, ASavedViewOfAParameterKeepsItsTangent) {
  struct Tied : nn::Linear {
    using Linear::Linear;
    Tensor forward(const Tensor& x) const override { return x.mm(weight).tanh().mm(weight.t()); }
  };
  const Tied module(2, 2);
  const Tensor x = randn({3, 2});
  const auto through_module = [&](const Tensor& w) {
    return cubes(functional_call(module, {{"weight", w}}, x));
  };
  const auto direct = [&](const Tensor& w) { return cubes(x.mm(w).tanh().mm(w.t())); };
  const Tensor w = randn({2, 2});
  EXPECT_TRUE(agree(hessian(through_module)(w), hessian(direct)(w)));
  EXPECT_TRUE(agree(jacrev(jacfwd(through_module))(w), hessian(direct)(w)));
}

TEST(Jacobians, ComeFromOneDrawOfRandomNumbers) {
  const Tensor slopes = jacfwd([](const Tensor& x) { return x.sum() * rand({}); })(ones({4}));
  EXPECT_TRUE(agree(slopes, slopes[0].expand({4})));
  const Tensor rows =
      vmap(jacfwd([](const Tensor& x) { return x.sum() * rand({}); }))(ones({2, 4}));
  EXPECT_FALSE(agree(rows[0], rows[1]));
}

void expect_slope(const std::function<Tensor(const Tensor&)>& f, double slope) {
  const Tensor x = ones({2, 2});
  const auto total = [&](const Tensor& y) { return f(y).sum(); };
  EXPECT_TRUE(agree(grad(total)(x), x * slope));
  EXPECT_TRUE(agree(jacfwd(total)(x), x * slope));
}

TEST(Vmap, WritesToAnArgumentReachItsDerivatives) {
  const auto scale = [](const Tensor& a, const Tensor& b) -> Tensor { return a.mul_(b); };
  const auto through_two = [&](const Tensor& x) {
    const Tensor target = full({2, 2}, 3.0);
    vmap(vmap(scale))(target.t(), x);
    return target;
  };
  expect_slope(through_two, 3);
  EXPECT_REFUSED(vmap(scale)(ones({2}).requires_grad_(), ones({2})), "leaf");
}

TEST(Vmap, ResultsThatAreViewsFollowWrites) {
  const auto of_argument = [](const Tensor& x) {
    const Tensor source = x * 1;
    const Tensor view = vmap([](const Tensor& row) { return row.unsqueeze(0); })(source);
    source.mul_(2);
    return view;
  };
  const auto of_each_other = [](const Tensor& x) {
    const auto [view, whole] = vmap([](const Tensor& row) {
      const Tensor copy = row * 1;
      return std::pair(copy.unsqueeze(0), copy);
    })(x);
    view.mul_(3);
    return whole;
  };
  expect_slope(of_argument, 2);
  expect_slope(of_each_other, 3);
}

TEST(Vmap, ItsBackwardKeepsExamplesApartInForwardMode) {
  const auto total = [](const Tensor& x) {
    const auto triple_tail = [](const Tensor& row) {
      const Tensor copy = row * 1;
      copy.slice(0, 1).mul_(3);
      return copy;
    };
    return (vmap(triple_tail)(x) * x).sum();
  };
  const Tensor direction = randn({3, 2});
  EXPECT_TRUE(agree(jvp(grad(total), ones({3, 2}), direction).second,
                    direction * tensor({2.0, 6.0}, float32)));
}

TEST(Vmap, AnyTensorMadeInsideMayGainAnAxis) {
  const auto shifted = [](const Tensor& row, const Tensor& shift) {
    const Tensor doubled = vmap([](const Tensor& a) { return a * 2; })(row);
    return row.softmax(0).add_(shift) + doubled.add_(shift);
  };
  const Tensor x = randn({3, 2});
  const Tensor shifts = randn({4});
  EXPECT_TRUE(agree(vmap(vmap(shifted, {std::nullopt, 0}), {0, std::nullopt})(x, shifts),
                    (x.softmax(1) + x * 2).unsqueeze(1) + shifts.view({4, 1}) * 2));
}

TEST(Vmap, TakesAPositionPerExample) {
  const Tensor x = randn({3, 4, 2, 5});
  const Tensor positions = tensor({2, 0, -1});
  const Tensor columns = tensor({4, 1, 1});
  const auto pick = [&](const Tensor& a, const Tensor& i) {
    const Tensor copy = a.clone();
    copy.set({i, 0}, 7);
    return copy.get({i, Slice(), columns}) + a.get({i, 1, i});
  };
  const Tensor picked = vmap(pick)(x, positions);
  for (int64_t k = 0; k < 3; ++k) EXPECT_TRUE(agree(picked[k], pick(x[k], positions[k])));
}

TEST(Checkpoint, AGradientInsideNeedsNoFurtherCall) {
  int calls = 0;
  const auto f = [&](const Tensor& x) {
    ++calls;
    const Tensor inner = x * 1;
    return grad(cubes)(inner).square();
  };
  const auto saving_less = [&](const Tensor& x) { return autograd::checkpoint(f, x); };
  EXPECT_TENSOR(grad(saving_less)(tensor(1.0)), 36);
  EXPECT_EQ(calls, 2);
}

}  // namespace
}  // namespace keyrail
