#include "formula.hpp"

namespace keyrail::gpu {
namespace {

int deviation(Formula& f, int mean) { return f.apply(KR_OP_SUB, f.load(0), f.load(mean)); }

int spread(Formula& f, int variance, double eps) {
  return f.apply(KR_OP_SQRT, f.apply(KR_OP_ADD, f.load(variance), f.constant(eps)));
}

}  // namespace

sdk::KernelPtr prepare_batch_norm_forward(sdk::Device& device, const sdk::Call& call) {
  auto plan = plan_for(device, call);
  Formula f(call.tensor(0), 1);
  const int weight = f.per_feature(call.tensor(1));
  const int bias = f.per_feature(call.tensor(2));
  const int mean = f.per_feature(call.output(1));
  const int variance = f.per_feature(call.output(2));

  f.sum_into(mean, f.load(0), 1 / f.count());
  f.plan_sums(*plan);
  const int centered = deviation(f, mean);
  f.sum_into(variance, f.apply(KR_OP_MUL, centered, centered), 1 / f.count());
  f.plan_sums(*plan);

  int value = f.apply(KR_OP_DIV, deviation(f, mean), spread(f, variance, call.real(3)));
  if (weight >= 0) value = f.apply(KR_OP_MUL, value, f.load(weight));
  if (bias >= 0) value = f.apply(KR_OP_ADD, value, f.load(bias));
  f.plan_store(*plan, f.whole(call.output(0), KR_ROLE_OUTPUT), value);
  return plan;
}

sdk::KernelPtr prepare_batch_norm_backward(sdk::Device& device, const sdk::Call& call) {
  auto plan = plan_for(device, call);
  Formula f(call.tensor(1), 1);
  const int grad = f.whole(call.tensor(0));
  const int weight = f.per_feature(call.tensor(2));
  const int mean = f.per_feature(call.tensor(3));
  const int variance = f.per_feature(call.tensor(4));
  const auto normal = [&] {
    return f.apply(KR_OP_DIV, deviation(f, mean), spread(f, variance, call.real(5)));
  };

  // The means are kept apart from the parameters' gradients, which may be narrower.
  const int mean_grad = f.per_feature_scratch(*plan);
  const int mean_slope = f.per_feature_scratch(*plan);
  const int slope = f.apply(KR_OP_MUL, f.load(grad), normal());
  f.sum_into(f.per_feature(call.output(1)), slope);
  f.sum_into(f.per_feature(call.output(2)), f.load(grad));
  f.sum_into(mean_slope, slope, 1 / f.count());
  f.sum_into(mean_grad, f.load(grad), 1 / f.count());
  f.plan_sums(*plan);

  const int explained =
      f.apply(KR_OP_ADD, f.load(mean_grad), f.apply(KR_OP_MUL, normal(), f.load(mean_slope)));
  int value = f.apply(KR_OP_DIV, f.apply(KR_OP_SUB, f.load(grad), explained),
                      spread(f, variance, call.real(5)));
  if (weight >= 0) value = f.apply(KR_OP_MUL, value, f.load(weight));
  f.plan_store(*plan, f.whole(call.output(0), KR_ROLE_OUTPUT), value);
  return plan;
}

}  // namespace keyrail::gpu
