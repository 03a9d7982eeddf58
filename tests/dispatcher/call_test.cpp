#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/dispatcher/schema.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

Tensor first(const Results& results) { return Tensor(results[0]); }

TEST(CallByName, TakesKeywordsAndFillsDefaults) {
  const Tensor a = tensor({{1.0, 2.0}, {3.0, 4.0}});
  EXPECT_TENSOR(first(call("add.Tensor", {a, a}, {{"alpha", 2}})), {{3, 6}, {9, 12}});
  EXPECT_TENSOR(first(call("sum.dim_IntList", {a, 1})), {3, 7});
  EXPECT_TENSOR(first(call("sum.dim_IntList", {a, std::nullopt})), 10);
  EXPECT_TENSOR(first(call("ones", {IntList{2}}, {{"device", "cpu"}, {"dtype", int8}})), {1, 1});
  EXPECT_EQ(call("unbind.int", {a}).size(), 2);
  EXPECT_TRUE(call("mul_.Scalar", {a, 2})[0].is_same(a));
  EXPECT_TENSOR(a, {{2, 4}, {6, 8}});
}

TEST(CallByName, RefusesWhatDoesNotFitTheSchema) {
  const Tensor a = ones({2});
  EXPECT_REFUSED(call("add.Tensr", {a, a}), "did you mean 'add.Tensor'?");
  EXPECT_REFUSED(call("add.Tensor", {a}), "add.Tensor: 'other' is missing");
  EXPECT_REFUSED(call("add.Tensor", {a, a, 2}), "takes 2 positional arguments, but got 3");
  EXPECT_REFUSED(call("add.Tensor", {a, "x"}), "'other' must be Tensor, not str");
  EXPECT_REFUSED(call("add.Tensor", {a, Tensor()}), "'other' must be Tensor, not None");
  EXPECT_REFUSED(call("add.Tensor", {a, a}, {{"alpah", 1}}), "did you mean 'alpha'?");
  EXPECT_REFUSED(call("add.Tensor", {a, a}, {{"self", a}}), "'self' is given twice");
  EXPECT_REFUSED(call("unsqueeze", {a, 0.5}), "'dim' must be int, not float");
}

TEST(Schema, EveryOperatorsTextSurvivesParsing) {
  for (const Operator* op : all_operators()) {
    EXPECT_EQ(to_string(op->schema()), op->definition().schema);
    EXPECT_EQ(op->schema().full_name(), op->name());
  }
}

TEST(Schema, ReadsEveryKindOfList) {
  const std::string text = "f(Tensor?[] a, int[2] b, bool[3] c, float[]? d=None) -> Tensor";
  const Schema schema = parse_schema(text);
  EXPECT_EQ(to_string(schema), text);
  EXPECT_TRUE(schema.parameters[0].has_gaps && !schema.parameters[0].optional);
  EXPECT_EQ(schema.parameters[2].type, Parameter::Type::kInts);
}

TEST(Schema, NamesThePlaceOfAFault) {
  EXPECT_REFUSED(parse_schema("f(Tensr x) -> Tensor"), "a known type instead of Tensr");
  EXPECT_REFUSED(parse_schema("f(Tensor x"), "expected ')' at column 11");
  EXPECT_REFUSED(parse_schema("f(int x, int x) -> Tensor"), "a new name");
  EXPECT_REFUSED(parse_schema("f(int x=None) -> Tensor"), "a number");
  EXPECT_REFUSED(parse_schema("f(int x) -> int"), "only tensors");
}

/// Calls that differ in one thing only must not share a cached route.
TEST(RouteCache, TellsCallsApart) {
  const Tensor a = tensor({{1.0, 2.0}, {3.0, 4.0}});
  EXPECT_TENSOR(a + a, {{2, 4}, {6, 8}});
  EXPECT_TENSOR(a + a.t(), {{2, 5}, {5, 8}});
  EXPECT_TENSOR(a + ones({2, 2}), {{2, 3}, {4, 5}});
  for (const double alpha : {1.0, 0.0, 2.0, 0.3, 0.7, -1.0})
    EXPECT_TENSOR(a[0].add(a[1], alpha), {1 + 3 * alpha, 2 + 4 * alpha});
  EXPECT_EQ((arange(2) / 2).dtype(), float32);
  set_default_dtype(float64);
  EXPECT_EQ((arange(2) / 2).dtype(), float64);
  set_default_dtype(float32);
}

TEST(RouteCache, StaysRightPastItsCapacity) {
  for (int round = 0; round < 2; ++round) {
    for (int64_t size = 1; size < 5000; ++size) ASSERT_EQ(ones(size).sum().item<int64_t>(), size);
  }
}

}  // namespace
}  // namespace keyrail
