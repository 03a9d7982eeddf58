#include <filesystem>
#include <keyrail/keyrail.hpp>

#include "support/error_message.hpp"
#include "support/expect_tensor.hpp"
#include "support/scratch_folder.hpp"

namespace keyrail {
namespace {

using distributed::rank;
using distributed::world_size;

nn::Sequential mlp(std::uint64_t seed) {
  manual_seed(seed);
  return nn::Sequential(nn::Linear(784, 256), nn::ReLU(), nn::Linear(256, 128), nn::ReLU(),
                        nn::Linear(128, 10));
}

TEST(DataParallel, MatchesOneProcessOnTheJointBatch) {
  manual_seed(1);
  const Tensor inputs = randn({256, 784});
  const Tensor labels = randint(10, {256});
  const auto train = [&](nn::Sequential& net, data::LoaderOptions options, bool captures) {
    optim::SGD optimizer(net.parameters(), {.lr = 0.1, .momentum = 0.9});
    const auto step = [&](const Tensor& x, const Tensor& y) {
      optimizer.zero_grad();
      cross_entropy_loss(net(x), y).backward();
      optimizer.step();
    };
    const auto captured = capture(step);
    data::Loader batches({inputs, labels}, options);
    for (int epoch = 0; epoch < 2; ++epoch) {
      for (const auto& [x, y] : batches) captures ? captured(x, y) : step(x, y);
    }
  };
  nn::Sequential alone = mlp(0);
  train(alone, {.batch_size = 64, .shuffle = true}, false);
  for (const bool captures : {false, true}) {
    nn::Sequential net = mlp(rank());
    const nn::DataParallel replicas(net, {.bucket_bytes = 4096});
    train(net, {.batch_size = 64 / world_size(), .shuffle = true, .sharded = true}, captures);
    for (const auto& [name, expected] : alone.state_dict()) {
      const Tensor own = net.state_dict().at(name);
      EXPECT_TRUE(allclose(own, expected, 1e-4, 1e-6)) << name;
      EXPECT_TRUE(equal(own, own.broadcast())) << name;
    }
  }
}

struct Pair : nn::Module {
  const Tensor first = add_parameter("first", ones({2}));
  const Tensor second = add_parameter("second", ones({2}));
};

TEST(DataParallel, AveragesWhatSomeRanksDidNotUseOrHaveAddedUp) {
  const Pair pair;
  nn::DataParallel replicas(pair, {.bucket_bytes = 1});
  replicas.set_averaging(false);
  (pair.first.sum() * rank()).backward();
  EXPECT_TENSOR(pair.first.grad(), {rank(), rank()});
  replicas.set_averaging(true);
  (rank() == 0 ? pair.second.sum() : pair.first.sum()).backward();
  const auto ranks = static_cast<double>(world_size());
  EXPECT_TENSOR(pair.first.grad()[0], (ranks - 1) / 2 + (ranks - 1) / ranks);
  EXPECT_TENSOR(pair.second.grad()[0], 1 / ranks);
}

TEST(DataParallel, RecoversFromAFailedPassAndSeesNestedOnes) {
  const Pair pair;
  const nn::DataParallel replicas(pair, {.bucket_bytes = 1});
  const auto pass = [&](const std::function<void()>& meanwhile) {
    for (const Tensor& parameter : pair.parameters()) parameter.set_grad({});
    const Tensor early = pair.first * 1;
    autograd::register_hook(early, [&](const Tensor& /*grad*/) {
      meanwhile();
      return Tensor();
    });
    (early * pair.second).sum().backward();
  };
  EXPECT_REFUSED(pass([] { throw Error("no"); }), "no");
  pass([&] {
    const GradModeGuard recorded(true);
    (pair.second.sum() * rank()).backward();
  });
  EXPECT_TENSOR(pair.second.grad()[0], 1 + (static_cast<double>(world_size()) - 1) / 2);
}

TEST(DataParallel, RefusesModelsThatDiffer) {
  if (world_size() == 1) GTEST_SKIP() << "one rank agrees with itself";
  const nn::Linear layer(2, 2 + rank());
  EXPECT_REFUSED(nn::DataParallel{layer}, "at 'bias': the ranks disagree");
}

TEST(DataParallel, OneRankWritesAndAllLearnOfAFailure) {
  const Pair pair;
  const nn::DataParallel replicas(pair);
  const optim::SGD optimizer(pair.parameters(), {.lr = 1});
  const test::ScratchFolder folder;
  const std::string path = folder / "own.safetensors";
  replicas.save_checkpoint(path, optimizer);
  EXPECT_EQ(std::filesystem::exists(path), rank() == 0);
  EXPECT_REFUSED(replicas.save_checkpoint(folder / "absent/file", optimizer), "absent/file");
}

TEST(DataParallel, ShardsHaveOneLengthAndCoverTheData) {
  for (const bool drop_last : {false, true}) {
    data::Loader batches({arange(11)}, {.shuffle = true, .drop_last = drop_last, .sharded = true});
    const Tensor counts = zeros({11}, int64);
    for (const auto& [row] : batches) counts.index_add_(0, row, ones_like(row));
    const int64_t each = (11 + (drop_last ? 0 : world_size() - 1)) / world_size();
    EXPECT_EQ(batches.size(), each);
    EXPECT_TENSOR((counts.all_reduce() > 0).sum(), std::min<int64_t>(11, each * world_size()));
  }
}

}  // namespace
}  // namespace keyrail
