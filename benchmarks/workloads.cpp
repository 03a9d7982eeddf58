// The six workloads of peers/torch_steps.py, and two that the peers lack.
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
  using Workload::Workload;

  const int64_t hidden = width(32);
  nn::Sequential& net =
      add("net",
          nn::Sequential(nn::Linear(1, hidden), nn::Tanh(), nn::Linear(hidden, hidden), nn::Tanh(),
                         nn::Linear(hidden, hidden), nn::Tanh(), nn::Linear(hidden, 1)));
  const Tensor x = add_buffer("x", kr::rand({batch(64), 1}).requires_grad_());

  Tensor loss() const override {
    const Tensor du = kr::autograd::grad({net(x).sum()}, {x}, {.create_graph = true})[0];
    const Tensor ddu = kr::autograd::grad({du.sum()}, {x}, {.create_graph = true})[0];
    return (ddu + x.sin()).square().mean();
  }
};

/// A recurrent cell written from primitive operators: 32 steps, batch 16, input 32, hidden 64.
struct Lstm : Workload {
  using Workload::Workload;

  nn::Linear& from_x = add("from_x", nn::Linear(width(32), 4 * width(64)));
  nn::Linear& from_h = add("from_h", nn::Linear(width(64), 4 * width(64)));
  const Tensor xs = add_buffer("xs", kr::randn({32, batch(16), width(32)}));

  Tensor loss() const override {
    Tensor h = kr::zeros({batch(16), width(64)});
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
  Classifier(Scale scale, nn::Sequential layers, const Tensor& inputs)
      : Workload(scale), net(add("net", std::move(layers))), x(add_buffer("x", inputs)) {}

  nn::Sequential& net;
  const Tensor x;
  const Tensor y = add_buffer("y", kr::randint(10, {x.size(0)}));

  Tensor loss() const override { return kr::cross_entropy_loss(net(x), y); }
};

/// 784-256-128-10 with ReLU, batch 64.
struct Mlp : Classifier {
  explicit Mlp(Scale s)
      : Classifier(s,
                   nn::Sequential(nn::Linear(784, s.width(256)), nn::ReLU(),
                                  nn::Linear(s.width(256), s.width(128)), nn::ReLU(),
                                  nn::Linear(s.width(128), 10)),
                   kr::randn({s.batch(64), 784})) {}
};

/// Two blocks of 3x3 convolution, batch norm, ReLU and max pooling, batch 64 of 1x28x28.
struct Cnn : Classifier {
  explicit Cnn(Scale s)
      : Classifier(s,
                   nn::Sequential(block(1, s.width(32)), block(s.width(32), s.width(64)),
                                  nn::Flatten(), nn::Linear(s.width(64) * 7 * 7, 10)),
                   kr::randn({s.batch(64), 1, 28, 28})) {}

  static nn::Sequential block(int64_t inputs, int64_t outputs) {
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
  using Workload::Workload;

  const int64_t features = 4 * width(32);
  const Tensor positions = add_parameter("positions", kr::zeros({128, features}));
  nn::Embedding& embed = add("embed", nn::Embedding(256, features));
  nn::Sequential& net =
      add("net",
          nn::Sequential(Block(features, 4), Block(features, 4), Block(features, 4),
                         Block(features, 4), nn::LayerNorm(features), nn::Linear(features, 256)));
  const Tensor tokens = add_buffer("tokens", kr::randint(256, {batch(8), 128}));
  const Tensor targets = add_buffer("targets", kr::randint(256, {batch(8) * 128}));

  Tensor loss() const override {
    return kr::cross_entropy_loss(net(embed(tokens) + positions).view({-1, 256}), targets);
  }
};

/// Fitting a damped sine to 2^20 samples: elementwise work and reductions, no matrix product.
struct Curve : Workload {
  using Workload::Workload;

  const Tensor t = add_buffer("t", kr::rand({batch(1 << 20)}) * 10);
  const Tensor y = add_buffer("y", kr::randn({batch(1 << 20)}));
  const Tensor scale = add_parameter("scale", kr::rand({}));
  const Tensor decay = add_parameter("decay", kr::rand({}));
  const Tensor rate = add_parameter("rate", kr::rand({}));
  const Tensor phase = add_parameter("phase", kr::rand({}));

  Tensor loss() const override {
    return (scale * (-decay * t).exp() * (rate * t + phase).sin() - y).square().mean();
  }
};

struct Residual : nn::Layer {
  explicit Residual(int64_t channels) : channels(channels) {}

  const int64_t channels;
  nn::Sequential& path = add("path", nn::Sequential(convolution(channels, channels), nn::ReLU(),
                                                    convolution(channels, channels)));

  static nn::Sequential convolution(int64_t inputs, int64_t outputs, int64_t stride = 1) {
    return nn::Sequential(
        nn::Conv2d(inputs, outputs, 3, {.stride = stride, .padding = 1, .bias = false}),
        nn::BatchNorm2d(outputs));
  }

  Tensor forward(const Tensor& x) const override { return (x + path(x)).relu(); }
};

/// Three stages of one residual block each, batch 32 of 3x32x32.
struct Resnet : Classifier {
  explicit Resnet(Scale s)
      : Classifier(s,
                   nn::Sequential(stage(3, s.width(16), 1), stage(s.width(16), s.width(32), 2),
                                  stage(s.width(32), s.width(64), 2), nn::AdaptiveAvgPool2d(1),
                                  nn::Flatten(), nn::Linear(s.width(64), 10)),
                   kr::randn({s.batch(32), 3, 32, 32})) {}

  static nn::Sequential stage(int64_t inputs, int64_t outputs, int64_t stride) {
    return nn::Sequential(Residual::convolution(inputs, outputs, stride), nn::ReLU(),
                          Residual(outputs));
  }
};

/// A variational autoencoder, 784-400-20 and back, with dropout, batch 128.
struct Vae : Workload {
  using Workload::Workload;

  nn::Sequential& encode =
      add("encode", nn::Sequential(nn::Linear(784, width(400)), nn::GELU(), nn::Dropout(0.1),
                                   nn::Linear(width(400), 2 * width(20))));
  nn::Sequential& decode = add("decode", nn::Sequential(nn::Linear(width(20), width(400)),
                                                        nn::GELU(), nn::Linear(width(400), 784)));
  const Tensor x = add_buffer("x", kr::rand({batch(128), 784}));

  Tensor loss() const override {
    const kr::Tensors halves = encode(x).chunk(2, 1);
    const Tensor &mean = halves[0], &log_variance = halves[1];
    const Tensor code = mean + (0.5 * log_variance).exp() * kr::randn_like(mean);
    return kr::binary_cross_entropy_with_logits(decode(code), x) +
           (mean.square() + log_variance.exp() - log_variance - 1).mean() / 2;
  }
};

template <class Kind>
std::unique_ptr<Workload> make(Scale scale) {
  return std::make_unique<Kind>(scale);
}

constexpr std::pair<std::string_view, std::unique_ptr<Workload> (*)(Scale)> kWorkloads[] = {
    {"pinn", make<Pinn>}, {"lstm", make<Lstm>},   {"mlp", make<Mlp>},       {"cnn", make<Cnn>},
    {"gpt", make<Gpt>},   {"curve", make<Curve>}, {"resnet", make<Resnet>}, {"vae", make<Vae>}};

}  // namespace

std::vector<std::string> workload_names() {
  std::vector<std::string> names;
  for (const auto& [name, factory] : kWorkloads) names.emplace_back(name);
  return names;
}

std::unique_ptr<Workload> make_workload(std::string_view name, Scale scale) {
  kr::manual_seed(0);
  for (const auto& [known, factory] : kWorkloads) {
    if (known == name) return factory(scale);
  }
  throw kr::ValueError("there is no workload '" + std::string(name) + "'");
}

}  // namespace bench
