// Trains a small convolutional network to tell ten kinds of clothing apart.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <keyrail/keyrail.hpp>

#include "dataset.hpp"
#include "progress_bar.hpp"

namespace kr = keyrail;
namespace nn = kr::nn;

namespace {

nn::Sequential block(int inputs, int outputs) {
  return nn::Sequential(nn::Conv2d(inputs, outputs, 3, {.padding = 1}), nn::BatchNorm2d(outputs),
                        nn::ReLU(), nn::MaxPool2d(2));
}

kr::Tensor scaled(const kr::Tensor& pixels) { return pixels / 255.0; }

/// Returns the mean loss.
double train_one_epoch(auto& step, kr::data::Loader<2>& batches) {
  ProgressBar bar(fmt::format("epoch {}", batches.epoch() + 1), batches.size());
  double total = 0;
  for (const auto& [images, labels] : batches) {
    const kr::Tensor loss = step(images, labels);
    const auto value = loss.item<double>();
    total += value;
    bar.advance(value);
  }
  return total / batches.size();
}

double accuracy(nn::Layer& net, const Dataset& data) {
  const kr::InferenceMode inference;
  net.eval();
  kr::data::Loader batches({data.images, data.labels},
                           {.batch_size = 250, .device = kr::default_device()});
  double correct = 0;
  for (const auto& [images, labels] : batches) {
    correct += net(scaled(images)).argmax(1).eq(labels).sum().item<double>();
  }
  return correct / data.labels.size(0);
}

void run(const std::string& folder, int epochs) {
  const Dataset train = read_dataset(folder, "train");
  const Dataset test = read_dataset(folder, "t10k");
  kr::data::Loader batches(
      {train.images, train.labels},
      {.batch_size = 64, .shuffle = true, .device = kr::default_device(), .sharded = true});
  nn::Sequential net(block(1, 32), block(32, 64), nn::Flatten(), nn::Linear(64 * 7 * 7, kClasses));
  const nn::DataParallel replicas(net);  // without mpirun there is only one
  kr::optim::Adam optimizer(net.parameters(), {.lr = 1e-3});
  const auto step = kr::capture([&](const kr::Tensor& images, const kr::Tensor& labels) {
    optimizer.zero_grad();
    kr::Tensor loss = kr::cross_entropy_loss(net(scaled(images)), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });

  if (kr::distributed::rank() > 0) {  // only the first one reports
    for (int epoch = 0; epoch < epochs; ++epoch) {
      for (const auto& [images, labels] : batches) step(images, labels);
    }
    return;
  }
  fmt::print("training on {} images, on {}\n", train.labels.size(0),
             to_string(kr::default_device()));
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    std::fflush(stdout);
    const auto start = std::chrono::steady_clock::now();
    const double loss = train_one_epoch(step, batches);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    fmt::print("epoch {}: mean loss {:.4f} in {:.1f} s\n", epoch, loss, took.count());
  }
  fmt::print("test accuracy {:.4f}\n", accuracy(net, test));
}

}  // namespace

int main(int argc, char** argv) try {
  int epochs = 1;
  bool autocasts = false;
  std::string folder = "/usr/share/datasets/fashion-mnist";
  CLI::App app("Trains a convolutional network on Fashion-MNIST. KEYRAIL_DEVICE picks the device.");
  app.option_defaults()->always_capture_default();
  app.add_option("--epochs", epochs, "Passes over the training set")->check(CLI::Range(1, 100'000));
  app.add_option("--data", folder, "The folder with the four IDX files");
  app.add_flag("--autocast", autocasts, "Run products and convolutions in bfloat16");
  CLI11_PARSE(app, argc, argv);
  const kr::AutocastGuard precision(autocasts ? std::optional(kr::bfloat16) : std::nullopt);
  run(folder, epochs);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "fashion_mnist: {}\n", error.what());
  return 1;
}
