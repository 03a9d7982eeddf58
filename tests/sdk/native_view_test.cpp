#include <keyrail/dispatcher/registry.hpp>
#include <keyrail/ops/boxing.hpp>
#include <keyrail/ops/native.hpp>
#include <keyrail/sdk/kernel.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"
#include "support/opaque_device.hpp"

namespace keyrail::test {
namespace {

/// An application's own kernel, for devices that expose host addresses.
Tensor reversed(const Tensor& x) {
  const Tensor input = x.contiguous();
  Tensor result = empty_like(input);
  const float* from = sdk::address<float>(native_view(input, Access::kRead).buffer);
  float* to = sdk::address<float>(native_view(result, Access::kWrite).buffer);
  std::reverse_copy(from, from + input.numel(), to);
  return result;
}

TEST(NativeView, ServesAnApplicationsOperator) {
  const Operator& op = define_operator("reversed(Tensor x) -> Tensor");
  for (const Device device : {Device("cpu"), Device("reference")}) {
    const Registration kernel(op, backend_key(device), make_handler(typed(reversed)));
    const Tensor x = tensor({1.0, 2.0, 3.0, 4.0}, float32, device).slice(0, 1, 4);
    const Tensor y(call("reversed", {x})[0]);
    EXPECT_EQ(y.device(), device);
    EXPECT_TENSOR(y + 1, {5, 4, 3});
  }
}

TEST(NativeView, TellsAutogradOfWritesOnly) {
  const Tensor x = tensor({2.0}).requires_grad_();
  const Tensor weight = tensor({3.0});
  const Tensor first = (x * weight).sum();
  const Tensor second = (x * weight).sum();
  native_view(weight, Access::kRead);
  first.backward();
  EXPECT_TENSOR(x.grad(), {3});
  native_view(weight, Access::kWrite);
  EXPECT_REFUSED(second.backward(), "in place");
}

TEST(NativeView, IsRefusedWhereNothingIsExposed) {
  EXPECT_REFUSED(native_view(empty({2}, float32, opaque_device()), Access::kRead),
                 "opaque does not expose its buffers");
  EXPECT_REFUSED(native_view(Tensor(), Access::kRead), "undefined");
}

}  // namespace
}  // namespace keyrail::test
