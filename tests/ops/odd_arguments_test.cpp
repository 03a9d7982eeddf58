// Every operator meets arguments that nobody meant it for. It may answer or refuse, but a
// refusal must be an Error that names it. Run under the sanitizers, this finds overflows too.
// --gtest_random_seed picks other arguments.
#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <deque>
#include <keyrail/autograd/autograd.hpp>
#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/dispatcher/schema.hpp>
#include <keyrail/ops/ops.hpp>
#include <random>

namespace keyrail {
namespace {

/// Draws arguments, and owns what they borrow.
class OddArguments {
 public:
  explicit OddArguments(unsigned seed) : random_(seed), usual_shape_(shape()) {}

  bool coin() { return random_() % 2 == 0; }

  Arg draw(const Parameter& parameter) {
    using Type = Parameter::Type;
    if (parameter.optional && coin()) return {};
    switch (parameter.type) {
      case Type::kTensor: return tensors_.emplace_back(Tensors{tensor()})[0];
      case Type::kTensors: return TensorList(tensors_.emplace_back(list([&] { return tensor(); })));
      case Type::kScalar:
        return scalars_.emplace_back(
            pick<Scalar>({integer(), integer(), real(), real(), std::complex(real(), real())}));
      case Type::kInt: return integer();
      case Type::kInts: return IntList(lists_.emplace_back(list([&] { return integer(); })));
      case Type::kFloats: return Span<double>(reals_.emplace_back(random_() % 4, real()));
      case Type::kFloat: return real();
      case Type::kBool: return coin();
      case Type::kString:
        return pick<const char*>({"floor", "none", "tanh", "sum", "mean", "reflect", "constant",
                                  "L", "reduced", "ortho", ""});
      case Type::kDType: return dtype();
      case Type::kDevice: return Device("cpu");
      default: return {};
    }
  }

 private:
  template <class T>
  T pick(Span<T> choices) {
    return choices[random_() % choices.size()];
  }

  template <class Draw>
  std::vector<std::invoke_result_t<Draw>> list(Draw draw, unsigned longest = 3) {
    std::vector<std::invoke_result_t<Draw>> items(random_() % (longest + 1));
    std::ranges::generate(items, draw);
    return items;
  }

  // As sizes, the large ones are beyond any memory, so they are refused at once.
  int64_t integer() {
    return pick<int64_t>({0, 0, 0,  0,  1,  1,  1,         1,         1,         2,        2,
                          2, 3, -1, -1, -1, -2, 1LL << 55, 1LL << 62, INT64_MAX, INT64_MIN});
  }
  double real() { return pick<double>({0, 0.5, 1, -2.5, 1e300, INFINITY, NAN}); }
  DType dtype() {
    return pick<DType>({float32, float32, float32, float32, float32, float32, int64, int64, int64,
                        bool_, uint8, float16, bfloat16, float64, complex64});
  }
  Dims shape() {
    return list([&] { return pick<int64_t>({0, 1, 2, 2, 3}); }, 4);
  }

  Tensor tensor() {
    const Dims sizes = coin() ? usual_shape_ : shape();
    Tensor values = randint(3, sizes).to(dtype());
    if (values.is_inexact() && random_() % 4 == 0) values = values.detach().requires_grad_();
    return random_() % 4 == 0 ? values.transpose(0, -1) : values;
  }

  std::mt19937 random_;
  Dims usual_shape_;
  std::deque<Tensors> tensors_;
  std::deque<Scalar> scalars_;
  std::deque<Dims> lists_;
  std::deque<std::vector<double>> reals_;
};

TEST(OddArguments, AreAnsweredOrRefusedByName) {
  constexpr unsigned kCalls = 150;
  const unsigned first = kCalls * GTEST_FLAG_GET(random_seed);
  int answered = 0;
  for (const Operator* op : all_operators()) {
    if (op->definition().provider != nullptr) continue;  // it would start MPI
    for (unsigned seed = first; seed < first + kCalls; ++seed) {
      OddArguments odd(seed);
      std::vector<Keyword> keywords;
      for (const Parameter& parameter : op->schema().parameters) {
        if (!parameter.default_value || odd.coin())
          keywords.push_back({parameter.name, odd.draw(parameter)});
      }
      try {
        call(*op, {}, keywords);
        ++answered;
      } catch (const Error& error) {
        ASSERT_THAT(error.what(), testing::StartsWith(std::string(op->name()))) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(answered, 20000);
}

}  // namespace
}  // namespace keyrail
