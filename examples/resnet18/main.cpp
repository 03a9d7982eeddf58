// Loads a ResNet-18 that PyTorch has trained, and fine-tunes it on Fashion-MNIST.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "../fashion_mnist/dataset.hpp"
#include "model.hpp"

namespace {

struct Classifier : nn::Layer {
  ResNet18& body = add("body", ResNet18());
  nn::Linear& head = add("head", nn::Linear(kFeatures, kClasses));

  /// From grey bytes to colours of about the size and range that the body knows.
  kr::Tensor forward(const kr::Tensor& pixels) const override {
    const kr::Tensor larger = kr::upsample_bilinear2d(pixels / 64.0 - 1.8, {64, 64}, false);
    return head(body.features(larger.expand({-1, 3, -1, -1})));
  }
};

/// `file` holds "images" and the "logits" that PyTorch finds for them.
void compare_logits(ResNet18& net, const std::string& file) {
  const kr::InferenceMode inference;
  const kr::StateDict given = kr::load_safetensors(file).tensors;
  const kr::Tensor logits = net(given.at("images").to(kr::default_device())).to("cpu");
  const auto gap = (logits - given.at("logits").to("cpu")).abs().max().item<double>();
  fmt::print("largest difference from PyTorch's logits {:.1e}\n", gap);
  if (!(gap < 1e-3)) throw std::runtime_error("the logits differ");
}

double accuracy(Classifier& net, const Dataset& data) {
  constexpr int64_t kImages = 1000;
  const kr::InferenceMode inference;
  net.eval();
  kr::data::Loader batches({data.images.slice(0, 0, kImages), data.labels.slice(0, 0, kImages)},
                           {.batch_size = 100, .device = kr::default_device()});
  double correct = 0;
  for (const auto& [images, labels] : batches)
    correct += net(images).argmax(1).eq(labels).sum().item<double>();
  return correct / static_cast<double>(std::min(kImages, data.labels.size(0)));
}

void fine_tune(Classifier& net, const Dataset& data, int steps, const std::string& output) {
  kr::data::Loader batches(
      {data.images, data.labels},
      {.batch_size = 32, .shuffle = true, .drop_last = true, .device = kr::default_device()});
  kr::optim::AdamW optimizer(net.train().parameters(), {.lr = 5e-4});
  const auto step = kr::capture([&](const kr::Tensor& images, const kr::Tensor& labels) {
    optimizer.zero_grad();
    kr::Tensor loss = kr::cross_entropy_loss(net(images), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });
  for (int done = 0; done < steps && batches.size() > 0;) {
    for (const auto& [images, labels] : batches) {
      const kr::Tensor loss = step(images, labels);
      if (++done % 20 == 0) fmt::print("step {}: loss {:.4f}\n", done, loss.item<double>());
      if (done == steps) break;
    }
  }
  if (!output.empty()) kr::save_checkpoint(output, net, optimizer);
}

}  // namespace

int main(int argc, char** argv) try {
  std::string weights;
  std::string reference;
  std::string output;
  std::string folder = "/usr/share/datasets/fashion-mnist";
  int steps = 200;
  CLI::App app("Fine-tunes a pretrained ResNet-18 on Fashion-MNIST.");
  app.option_defaults()->always_capture_default();
  app.add_option("weights", weights, "model.safetensors of timm/resnet18.a1_in1k")->required();
  app.add_option("--compare", reference, "A safetensors file of images and PyTorch's logits");
  app.add_option("--steps", steps, "Batches of 32 to train on")->check(CLI::NonNegativeNumber);
  app.add_option("--data", folder, "The folder with the four IDX files");
  app.add_option("--save", output, "Where to write a checkpoint");
  CLI11_PARSE(app, argc, argv);

  Classifier net;
  kr::load_checkpoint(weights, net.body.eval());
  if (!reference.empty()) compare_logits(net.body, reference);
  fine_tune(net, read_dataset(folder, "train"), steps, output);
  fmt::print("test accuracy {:.4f}\n", accuracy(net, read_dataset(folder, "t10k")));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "resnet18: {}\n", error.what());
  return 1;
}
