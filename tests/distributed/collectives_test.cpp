// Every rank runs every test.
#include <keyrail/keyrail.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"

namespace keyrail {
namespace {

using distributed::rank;
using distributed::world_size;

/// What rank `of` contributes. Every rank can work out all of them.
Tensor share(int64_t of, DType dtype = float32, Device device = "cpu") {
  Generator generator(of);
  const Tensor values = randint(0, 4, {3, 2 * world_size()}, float64, device, &generator).t();
  return is_complex(dtype) ? complex(values, values.flip(0)).to(dtype) : values.to(dtype);
}

Tensor all_shares(DType dtype = float32, Device device = "cpu") {
  Tensors shares;
  for (int64_t of = 0; of < world_size(); ++of) shares.push_back(share(of, dtype, device));
  return stack(shares);
}

TEST(Collectives, TakeEveryDtypeOnAnyDevice) {
  for (const Device device : {Device("cpu"), Device("reference")}) {
    for (const DType dtype : kAllDTypes) {
      const Tensor own = share(rank(), dtype, device);
      const Tensor all = all_shares(dtype, device);
      const Tensor total = all.sum(0).to(dtype);
      EXPECT_TRUE(equal(own.all_reduce(), total)) << dtype;
      EXPECT_TRUE(equal(own.reduce_scatter(), total.narrow(0, 2 * rank(), 2))) << dtype;
      EXPECT_TRUE(equal(own.all_gather(), all.flatten(0, 1))) << dtype;
      EXPECT_TRUE(equal(own.clone().broadcast_(world_size() - 1), all[-1])) << dtype;
      EXPECT_EQ(own.all_reduce().dtype(), dtype);
    }
  }
}

TEST(Collectives, MeansExtremesAndEmptyTensors) {
  const Tensor own = share(rank());
  EXPECT_TRUE(equal(own.all_reduce("mean"), all_shares().mean(0)));
  EXPECT_TRUE(equal(own.all_reduce("min"), all_shares().amin(0)));
  EXPECT_TRUE(equal(own.reduce_scatter("max"), all_shares().amax(0).narrow(0, 2 * rank(), 2)));
  EXPECT_TENSOR(full({}, rank() == 0 ? NAN : 1).all_reduce("max"), NAN);
  EXPECT_EQ(zeros({2, 0}).all_gather().sizes(), IntList({2 * world_size(), 0}));
  EXPECT_TRUE(equal(full({}, rank()).all_gather(), arange(world_size())));
  EXPECT_REFUSED(own.all_reduce("avg"), "'reduce' must be");
  EXPECT_REFUSED(own.broadcast(world_size()), "there is no rank");
}

TEST(Collectives, GradientsAreThoseOfAllRanksLossesTogether) {
  const auto weighed = [](const Tensor& x, int64_t of) { return (x * (of + 1)).sin().sum(); };
  const Tensor own = share(rank()).requires_grad_();
  const Tensor loss = weighed(own.clone().all_reduce_("mean"), rank()) +
                      weighed(own.all_gather(), rank()) + weighed(own.reduce_scatter(), rank()) +
                      weighed(own.broadcast(), rank()) + weighed(own.all_reduce("max"), rank());
  const Tensor all = all_shares().requires_grad_();
  Tensor total = zeros({});
  for (int64_t of = 0; of < world_size(); ++of) {
    total = total + weighed(all.mean(0), of) + weighed(all, of) +
            weighed(all.sum(0).narrow(0, 2 * of, 2), of) + weighed(all[0], of) +
            weighed(all.amax(0), of);
  }
  const Tensor slope = autograd::grad({loss}, {own}, {.create_graph = true})[0];
  const Tensor slopes = autograd::grad({total}, {all}, {.create_graph = true})[0];
  EXPECT_TRUE(allclose(slope, slopes[rank()], 1e-4, 1e-4));
  EXPECT_TRUE(allclose(autograd::grad({slope.sum()}, {own})[0],
                       autograd::grad({slopes.sum()}, {all})[0][rank()], 1e-4, 1e-3));
}

TEST(Collectives, KeepTheirOrderInAPlanThatOnlySomeRanksHave) {
  const auto step = [](const Tensor& x) {
    (x * 2).broadcast();  // nothing reads it
    const Tensor before = x + 1;
    x.all_reduce_("mean").mul_(2).broadcast_();
    return before.all_gather().sum() + x.sum() + rank();
  };
  const auto captured = capture(step);
  const Tensor x = share(rank());
  const Tensor twin = x.clone();
  for (int call = 0; call < 4; ++call) {
    const Tensor result = rank() % 2 == 0 ? captured(x) : step(x);
    EXPECT_TRUE(equal(result, step(twin)));
    EXPECT_TRUE(equal(x, twin));
  }
  if (rank() == 0) {
    EXPECT_EQ(captured.report().last_call.size(), 1);
  }
}

TEST(Collectives, RanksThatDisagreeAllGetAnErrorAndCanGoOn) {
  if (world_size() == 1) GTEST_SKIP() << "one rank agrees with itself";
  const bool is_odd = rank() == 1;
  EXPECT_REFUSED(ones(is_odd ? Dims{3, 2} : Dims{2, 3}).all_reduce(),
                 "all_reduce: the ranks disagree: rank 0 is at sum of float32[2, 3], but rank 1 is "
                 "at sum of float32[3, 2]");
  EXPECT_REFUSED(ones({is_odd ? 0 : 2}).all_gather(), "gather of float32[0]");
  EXPECT_REFUSED(ones({2}, is_odd ? float16 : float32).all_reduce(), "float16[2]");
  EXPECT_REFUSED(ones({2}).broadcast(is_odd ? 1 : 0), "from rank 1");
  EXPECT_REFUSED(is_odd ? distributed::barrier() : void(ones({2}).all_gather()), "barrier");
  EXPECT_TENSOR(ones({}).all_reduce(), world_size());
}

}  // namespace
}  // namespace keyrail
