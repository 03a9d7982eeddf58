// The six workloads of peers/torch_steps.py.
#include "workloads.hpp"

#include <keyrail/keyrail.hpp>

#include "commands.hpp"

namespace bench {
namespace {

namespace kr = keyrail;
namespace nn = kr::nn;
using kr::Tensor;

/// u'' = -sin(x) on a 1-32-32-32-1 tanh network, 64 points: third-order autograd on tiny tensors.
struct Pinn : Workload {
  nn::Sequential& net =
      add("net", nn::Sequential(nn::Linear(1, 32), nn::Tanh(), nn::Linear(32, 32), nn::Tanh(),
                                nn::Linear(32, 32), nn::Tanh(), nn::Linear(32, 1)));
  const Tensor x = add_buffer("x", kr::rand({64, 1}).requires_grad_());

  Tensor loss() const override {
    const Tensor du = kr::autograd::grad({net(x).sum()}, {x}, {.create_graph = true})[0];
    const Tensor ddu = kr::autograd::grad({du.sum()}, {x}, {.create_graph = true})[0];
    return (ddu + x.sin()).square().mean();
  }
};

/// A recurrent cell written from primitive operators: 32 steps, batch 16, input 32, hidden 64.
struct Lstm : Workload {
  nn::Linear& from_x = add("from_x", nn::Linear(32, 256));
  nn::Linear& from_h = add("from_h", nn::Linear(64, 256));
  const Tensor xs = add_buffer("xs", kr::randn({32, 16, 32}));

  Tensor loss() const override {
    Tensor h = kr::zeros({16, 64});
    Tensor c = h;
    for (const Tensor& x : xs.unbind(0)) {
      const kr::Tensors gates = (from_x(x) + from_h(h)).chunk(4, 1);
      const Tensor &i = gates[0], &f = gates[1], &g = gates[2], &o = gates[3];
      c = f.sigmoid() * c + i.sigmoid() * g.tanh();
      h = o.sigmoid() * c.tanh();
    }
    return h.square().mean();
  }
};

struct Classifier : Workload {
  Classifier(nn::Sequential layers, const Tensor& inputs)
      : net(add("net", std::move(layers))), x(add_buffer("x", inputs)) {}

  nn::Sequential& net;
  const Tensor x;
  const Tensor y = add_buffer("y", kr::randint(10, {x.size(0)}));

  Tensor loss() const override { return kr::cross_entropy_loss(net(x), y); }
};

/// 784-256-128-10 with ReLU, batch 64.
struct Mlp : Classifier {
  Mlp()
      : Classifier(nn::Sequential(nn::Linear(784, 256), nn::ReLU(), nn::Linear(256, 128),
                                  nn::ReLU(), nn::Linear(128, 10)),
                   kr::randn({64, 784})) {}
};

/// Two blocks of 3x3 convolution, batch norm, ReLU and max pooling, batch 64 of 1x28x28.
struct Cnn : Classifier {
  Cnn()
      : Classifier(
            nn::Sequential(block(1, 32), block(32, 64), nn::Flatten(), nn::Linear(64 * 7 * 7, 10)),
            kr::randn({64, 1, 28, 28})) {}

  static nn::Sequential block(int inputs, int outputs) {
    return nn::Sequential(nn::Conv2d(inputs, outputs, 3, {.padding = 1}), nn::BatchNorm2d(outputs),
                          nn::ReLU(), nn::MaxPool2d(2));
  }
};

struct Block : nn::Layer {
  Block(int64_t width, int64_t heads) : width(width), heads(heads) {}

  const int64_t width;
  const int64_t heads;
  nn::LayerNorm& norm1 = add("norm1", nn::LayerNorm(width));
  nn::LayerNorm& norm2 = add("norm2", nn::LayerNorm(width));
  nn::Linear& qkv = add("qkv", nn::Linear(width, 3 * width));
  nn::Linear& out = add("out", nn::Linear(width, width));
  nn::Linear& up = add("up", nn::Linear(width, 4 * width));
  nn::Linear& down = add("down", nn::Linear(4 * width, width));

  Tensor forward(const Tensor& input) const override {
    const int64_t batch = input.size(0), length = input.size(1);
    const kr::Tensors parts =
        qkv(norm1(input)).view({batch, length, 3, heads, -1}).permute({2, 0, 3, 1, 4}).unbind(0);
    const Tensor mixed = kr::scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, 0,
                                                          /*is_causal=*/true);
    const Tensor x = input + out(mixed.transpose(1, 2).reshape({batch, length, width}));
    return x + down(kr::gelu(up(norm2(x))));
  }
};

/// A byte-level decoder: 4 layers, width 128, 4 heads, batch 8 of 128 tokens.
struct Gpt : Workload {
  const Tensor positions = add_parameter("positions", kr::zeros({128, 128}));
  nn::Embedding& embed = add("embed", nn::Embedding(256, 128));
  nn::Sequential& net =
      add("net", nn::Sequential(Block(128, 4), Block(128, 4), Block(128, 4), Block(128, 4),
                                nn::LayerNorm(128), nn::Linear(128, 256)));
  const Tensor tokens = add_buffer("tokens", kr::randint(256, {8, 128}));
  const Tensor targets = add_buffer("targets", kr::randint(256, {8 * 128}));

  Tensor loss() const override {
    return kr::cross_entropy_loss(net(embed(tokens) + positions).view({-1, 256}), targets);
  }
};

/// Fitting a damped sine to 2^20 samples: elementwise work and reductions, no matrix product.
struct Curve : Workload {
  const Tensor t = add_buffer("t", kr::rand({1 << 20}) * 10);
  const Tensor y = add_buffer("y", kr::randn({1 << 20}));
  const Tensor scale = add_parameter("scale", kr::rand({}));
  const Tensor decay = add_parameter("decay", kr::rand({}));
  const Tensor rate = add_parameter("rate", kr::rand({}));
  const Tensor phase = add_parameter("phase", kr::rand({}));

  Tensor loss() const override {
    return (scale * (-decay * t).exp() * (rate * t + phase).sin() - y).square().mean();
  }
};

template <class Kind>
std::unique_ptr<Workload> make() {
  return std::make_unique<Kind>();
}

constexpr std::pair<std::string_view, std::unique_ptr<Workload> (*)()> kWorkloads[] = {
    {"pinn", make<Pinn>}, {"lstm", make<Lstm>}, {"mlp", make<Mlp>},
    {"cnn", make<Cnn>},   {"gpt", make<Gpt>},   {"curve", make<Curve>}};

}  // namespace

std::vector<std::string> workload_names() {
  std::vector<std::string> names;
  for (const auto& [name, factory] : kWorkloads) names.emplace_back(name);
  return names;
}

std::unique_ptr<Workload> make_workload(std::string_view name) {
  kr::manual_seed(0);
  for (const auto& [known, factory] : kWorkloads) {
    if (known == name) return factory();
  }
  throw kr::ValueError("there is no workload '" + std::string(name) + "'");
}

}  // namespace bench
