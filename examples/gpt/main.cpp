// Trains a small GPT on the bytes of any file, and lets it write.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>
#include <keyrail/core/check.hpp>

#include "model.hpp"

namespace {

constexpr int64_t kBatch = 16;

std::vector<std::uint8_t> read_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  kr::check(file.is_open(), "cannot read {}", path);
  std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
  kr::check(std::ssize(bytes) > kContext, "{} has {} bytes, but more than {} are needed", path,
            bytes.size(), kContext);
  return bytes;
}

void train(Gpt& model, const kr::Tensor& text, int steps) {
  kr::optim::AdamW optimizer(model.parameters(), {.lr = 2e-3});
  const auto step = kr::capture([&] {
    const kr::Tensor starts = kr::randint(text.size(0) - kContext, {kBatch, 1});
    const kr::Tensor windows = text.get({starts + kr::arange(kContext + 1)}).to(kr::int64);
    const kr::Tensor logits = model(windows.slice(1, 0, kContext));
    kr::Tensor loss = kr::cross_entropy_loss(logits.flatten(0, 1), windows.slice(1, 1).flatten());
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    return loss;
  });
  for (int i = 1; i <= steps; ++i) {
    const kr::Tensor loss = step();
    if (i % 100 == 0 || i == steps)
      fmt::print(stderr, "step {}: loss {:.3f}\n", i, loss.item<double>());
  }
}

void continue_text(const Gpt& model, kr::Tensor context, int length, double temperature) {
  const kr::InferenceMode inference;
  for (int i = 0; i < length; ++i) {
    const kr::Tensor logits = model(context.unsqueeze(0))[0][-1];
    const kr::Tensor next = (logits / temperature).softmax(0).multinomial(1);
    std::cout << static_cast<char>(next.item<int>()) << std::flush;
    context = kr::cat({context.slice(0, 1), next});
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::string path;
  int steps = 1000;
  int length = 500;
  double temperature = 0.8;
  CLI::App app("Trains a small GPT on a text file, and prints how it would go on.");
  app.option_defaults()->always_capture_default();
  app.add_option("file", path, "The text")->required()->check(CLI::ExistingFile);
  app.add_option("--steps", steps, "Steps of training")->check(CLI::NonNegativeNumber);
  app.add_option("--length", length, "Bytes to write")->check(CLI::NonNegativeNumber);
  app.add_option("--temperature", temperature, "Lower is more cautious")
      ->check(CLI::Range(0.01, 10.0));
  CLI11_PARSE(app, argc, argv);

  std::vector<std::uint8_t> bytes = read_bytes(path);
  const kr::Tensor text =
      kr::from_blob(bytes.data(), {std::ssize(bytes)}, kr::uint8).to(kr::default_device());
  Gpt model;
  train(model, text, steps);
  continue_text(model, text.slice(0, -kContext).to(kr::int64), length, temperature);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "gpt: {}\n", error.what());
  return 1;
}
