#include "nn/values.hpp"
#include "support/scratch_folder.hpp"

namespace keyrail::test {
namespace {

struct Training {
  explicit Training(int64_t outputs = 3)
      : net(nn::Conv2d(1, 2, 2), nn::BatchNorm2d(2), nn::Flatten(), nn::Linear(8, outputs)) {}

  double step() {
    optimizer.zero_grad();
    const Tensor loss = net(wave({4, 1, 3, 3})).square().mean();
    loss.backward();
    optimizer.step();
    return loss.item<double>();
  }

  auto state() const {
    return std::pair(snapshot(net.state_dict()), snapshot(optimizer.state_dict()));
  }

  nn::Sequential net;
  optim::Adam optimizer{net.parameters()};
};

class Checkpoint : public testing::Test {
 protected:
  Checkpoint() { saved.step(); }

  const ScratchFolder folder;
  const std::string path = folder / "model.safetensors";
  Training saved;
  Training loaded;
};

TEST_F(Checkpoint, ResumesExactly) {
  saved.optimizer.set_learning_rate(0.02);
  save_checkpoint(path, saved.net, saved.optimizer, {{"epoch", "7"}});
  EXPECT_EQ(load_checkpoint(path, loaded.net, loaded.optimizer), (Metadata{{"epoch", "7"}}));
  for (int step = 0; step < 3; ++step) EXPECT_EQ(loaded.step(), saved.step());
  EXPECT_EQ(loaded.state(), saved.state());
}

TEST_F(Checkpoint, ResumesTheRandomNumbersAlongWithTheOptimizer) {
  manual_seed(UINT64_MAX);
  rand({4});
  save_checkpoint(path, saved.net, saved.optimizer);
  const Tensor next = rand({4});
  EXPECT_EQ(load_checkpoint(path, loaded.net), Metadata());
  EXPECT_FALSE(equal(rand({4}), next));
  load_checkpoint(path, loaded.net, loaded.optimizer);
  EXPECT_TRUE(equal(rand({4}), next));
}

TEST_F(Checkpoint, ResetsAnOptimizerToBeforeItsFirstStep) {
  save_checkpoint(path, loaded.net, loaded.optimizer);
  load_checkpoint(path, saved.net, saved.optimizer);
  for (int step = 0; step < 3; ++step) EXPECT_EQ(saved.step(), loaded.step());
}

TEST_F(Checkpoint, HasPyTorchsNamesAndAVersion) {
  save_checkpoint(path, saved.net, saved.optimizer);
  const TensorFile file = load_safetensors(path);
  EXPECT_EQ(file.metadata.at("keyrail.checkpoint_version"), "1");
  for (const char* name : {"0.weight", "1.running_var", "optimizer/lr", "optimizer/5.exp_avg_sq"}) {
    EXPECT_TRUE(file.tensors.contains(name)) << name;
  }
}

TEST_F(Checkpoint, LoadsAModelAloneFromEitherKindOfFile) {
  save_checkpoint(path, saved.net, saved.optimizer);
  load_checkpoint(path, loaded.net);
  EXPECT_EQ(loaded.state().first, saved.state().first);
  saved.step();
  save_safetensors(path, {saved.net.state_dict()});
  load_checkpoint(path, loaded.net);
  EXPECT_EQ(loaded.state().first, saved.state().first);
}

TEST_F(Checkpoint, FailedLoadChangesNothing) {
  const auto before = loaded.state();
  const auto load = [&] { load_checkpoint(path, loaded.net, loaded.optimizer); };

  save_checkpoint(path, saved.net);
  EXPECT_REFUSED(load(), path + ": it was saved without an optimizer");
  save_checkpoint(path, Training(4).net, saved.optimizer);
  EXPECT_REFUSED(load(), "'3.bias' is float32 [4] instead of float32 [3]");
  save_checkpoint(path, saved.net, optim::SGD(saved.net.parameters()));
  EXPECT_REFUSED(load(), "'0.exp_avg' is missing");
  save_safetensors(path, {saved.net.state_dict(), {{"keyrail.checkpoint_version", "2"}}});
  EXPECT_REFUSED(load(), "its checkpoint version is 2");
  save_safetensors(path, {saved.net.state_dict(), {{"keyrail.generator", "7"}}});
  EXPECT_REFUSED(load(), "its generator state '7' is not two numbers");
  save_checkpoint(path, saved.net, saved.optimizer);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  EXPECT_REFUSED(load(), "cut short");

  EXPECT_EQ(loaded.state(), before);
}

}  // namespace
}  // namespace keyrail::test
